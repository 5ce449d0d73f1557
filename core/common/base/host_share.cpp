#include "feedscope/base/host_share.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "feedscope/base/machine.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Names = std::initializer_list<const char*>;

const Names kMpiLocalSizes{"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE"};

// Of the first of these variables that holds one of at least `least`.
std::optional<std::int64_t> number_in(Names names, std::int64_t least = 1) {
    for (const char* name : names) {
        const char* const text = std::getenv(name);
        std::int32_t number = 0;
        if (text != nullptr && std::istringstream(text) >> number && number >= least) return number;
    }
    return std::nullopt;
}

// This node's entry of a list such as "8(x3),4".
std::optional<std::int64_t> entry_for_this_node(const char* name) {
    const char* const text = std::getenv(name);
    std::istringstream list(text != nullptr ? text : "");
    std::int64_t nodes_before = number_in({"SLURM_NODEID"}).value_or(0);
    for (std::int32_t count = 0; list >> count && count > 0; list.ignore()) {
        std::int32_t nodes = 1;
        if (list.peek() == '(') (list.ignore(2) >> nodes).ignore();
        if (nodes_before < nodes) return count;
        nodes_before -= nodes;
    }
    return std::nullopt;
}

std::optional<std::int64_t> slurm_tasks_here() {
    for (const char* name : {"SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"}) {
        if (const auto tasks = entry_for_this_node(name)) return tasks;
    }
    if (const auto tasks = number_in({"SLURM_NTASKS_PER_NODE"})) return tasks;
    const auto all = number_in({"SLURM_NTASKS"});
    const auto nodes = number_in({"SLURM_STEP_NUM_NODES", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"});
    return all && nodes ? std::optional(divide_up(*all, *nodes)) : std::nullopt;
}

// 0 if Slurm does not say.
std::int64_t slurm_cards_here() {
    const char* const listed = std::getenv("SLURM_STEP_GPUS");
    return std::max<std::int64_t>(
        listed != nullptr ? std::ranges::count(std::string_view(listed), ',') + 1 : 0,
        number_in({"SLURM_GPUS_ON_NODE"}).value_or(0));
}

// Whether mpirun itself was started with this variable as it is here, so that all of its tasks have it alike.
bool comes_from_mpirun(const std::string& name, const std::filesystem::path& root) {
    constexpr int kMostAncestors = 8;
    const char* const value = std::getenv(name.c_str());
    std::string process = std::to_string(getppid());
    for (int ancestor = 0; value != nullptr && ancestor < kMostAncestors; ++ancestor) {
        std::ifstream environment(root / "proc" / process / "environ");
        bool is_task = false;
        bool has_it = false;
        for (std::string entry; std::getline(environment, entry, '\0');) {
            has_it |= entry == name + "=" + value;
            is_task |= std::ranges::count(kMpiLocalSizes, entry.substr(0, entry.find('='))) > 0;
        }
        if (!is_task) return has_it;
        std::ifstream status(root / "proc" / process / "status");
        for (std::string word; status >> word;)
            if (word == "PPid:") status >> process;
    }
    return false;
}

}  // namespace

HostShare::HostShare(std::int64_t rank, std::int64_t world_size, std::optional<std::int64_t> ranks_on_host,
                     std::filesystem::path root)
    : root_(std::move(root)),
      // An mpirun within an allocation of Slurm's leaves its variables behind, so it is asked first.
      tasks_(number_in(kMpiLocalSizes)) {
    auto all_tasks = number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"});
    auto task = number_in({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK"}, 0);
    if (!tasks_) {
        tasks_ = slurm_tasks_here();
        is_under_slurm_ = tasks_.has_value();
        all_tasks = number_in({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"});
        // Ranks that a batch script spawns all inherit its numbers.
        if (number_in({"SLURM_PROCID"}, 0).value_or(rank) == rank) task = number_in({"SLURM_LOCALID"}, 0);
    }
    if (!ranks_on_host) ranks_on_host = number_in({"LOCAL_WORLD_SIZE"});
    if (!ranks_on_host && tasks_)
        ranks_on_host = *tasks_ * divide_up(world_size, all_tasks.value_or(world_size));
    ranks_ = std::max<std::int64_t>(std::min(ranks_on_host.value_or(world_size), world_size), 1);
    if (tasks_) tasks_ = std::min(*tasks_, ranks_);
    local_rank_ = number_in({"LOCAL_RANK"}, 0).value_or(task && tasks_ == ranks_ ? *task : rank) % ranks_;
}

std::int64_t HostShare::cpus() const {
    const std::int64_t own = usable_cpus(root_);
    if (!tasks_) return own;
    const auto allotted = is_under_slurm_ ? number_in({"SLURM_CPUS_ON_NODE"}) : std::nullopt;
    return std::clamp<std::int64_t>(allotted.value_or(unbound_cpus(root_)), own, own * *tasks_);
}

std::int64_t HostShare::memory() const {
    return memory_for_a_rank(ranks_, divide_up(ranks_, tasks_.value_or(1)), root_);
}

std::int64_t HostShare::ranks_on_a_card(std::int64_t visible_cards) const {
    std::int64_t cards = std::max<std::int64_t>(visible_cards, 1);
    const std::int64_t allotted = is_under_slurm_ ? slurm_cards_here() : 0;
    // Either launcher is often told to show each task a card of its own.
    const bool is_bound = number_in({"SLURM_GPUS_PER_TASK"}) ||
                          (allotted == 0 && cards == 1 && std::getenv("CUDA_VISIBLE_DEVICES") != nullptr &&
                           (is_under_slurm_ || !comes_from_mpirun("CUDA_VISIBLE_DEVICES", root_)));
    if (tasks_ && is_bound) cards *= *tasks_;
    return divide_up(ranks_, std::max(cards, allotted));
}

}  // namespace feedscope
