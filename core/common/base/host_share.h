#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>

namespace feedscope {

// How one rank of a job shares its host with the others, as far as its launcher tells: torchrun, srun, or an
// mpirun. Without one, every rank is taken to be on this host.
class HostShare {
public:
    // `ranks_on_host`, if given, overrules the launcher. `root` is as for available_memory().
    HostShare(std::int64_t rank, std::int64_t world_size, std::optional<std::int64_t> ranks_on_host,
              std::filesystem::path root = "/");

    std::int64_t ranks() const noexcept { return ranks_; }
    // This rank's number among them.
    std::int64_t local_rank() const noexcept { return local_rank_; }

    // What those ranks have between them, whether or not each is bound to cores of its own.
    std::int64_t cpus() const;
    // This rank's own part.
    std::int64_t memory() const;
    // The ranks that use one card, of which this one sees `visible_cards`.
    std::int64_t ranks_on_a_card(std::int64_t visible_cards) const;

private:
    std::filesystem::path root_;
    // The processes that srun or mpirun started on this host, each of which may start several ranks.
    std::optional<std::int64_t> tasks_;
    bool is_under_slurm_ = false;
    std::int64_t ranks_ = 1;
    std::int64_t local_rank_ = 0;
};

}  // namespace feedscope
