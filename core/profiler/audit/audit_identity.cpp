#include "feedscope/audit/audit_identity.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedscope/audit/audit_ranks.h"
#include "feedscope/audit/audit_watched.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

constexpr std::size_t kOpeningSamples = 32;
constexpr std::size_t kFewestDifferent = 12;

std::vector<SampleIdentity> fullest_epoch(std::vector<SampleIdentity> identities) {
    std::map<std::int64_t, std::int64_t> counts;
    for (const SampleIdentity& each : identities) ++counts[each.epoch];
    const auto fullest = std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
    std::erase_if(identities, [&](const SampleIdentity& each) { return each.epoch != fullest->first; });
    return identities;
}

bool has_names_of_its_own(const RunInfo& info) {
    return info.watched.named_by == "file" || info.watched.named_by == "key";
}

std::string advice_on_shared_samples(const RunInfo& info) {
    if (lacks_indices(info)) return "Have the dataset split its samples by torch.distributed.get_rank().";
    if (ignores_other_ranks(info)) return watched_advice_on_ranks(info);
    return "The sampler deals out indices, but each rank's dataset has other samples at them. Give "
           "random_split, "
           "and any shuffle of the files, the same seed on every rank, and sort what os.listdir() gives.";
}

}  // namespace

std::map<std::int64_t, Opening> openings_of(const SessionReader& session) {
    std::map<std::int64_t, Opening> openings;
    if (lacks_indices(session.info())) {
        for (const SampleIdentity& each : session.identities(kOpeningSamples))
            openings[each.epoch].push_back(each.name != 0 ? each.name : each.content);
    } else {
        for (const EpochRecord& epoch : session.epochs()) {
            Opening& opening = openings[epoch.epoch];
            for (std::int64_t step = 0; step < epoch.steps && opening.size() < kOpeningSamples; ++step) {
                for (const PickTrace& pick : session.picks(epoch.first_step + step))
                    opening.push_back(pick.sample);
            }
            opening.resize(std::min(opening.size(), kOpeningSamples));
        }
    }
    std::erase_if(openings, [](const auto& each) {
        return std::set(each.second.begin(), each.second.end()).size() < kFewestDifferent;
    });
    return openings;
}

Sharing sharing_of(const AuditedSession& first, const AuditedSession& second, bool is_of_ranks) {
    const auto identities_of = [&](const AuditedSession& session) {
        std::vector<SampleIdentity> identities = SessionReader(session.file).identities();
        if (is_of_ranks || lacks_indices(session.info)) return fullest_epoch(std::move(identities));
        return identities;
    };
    const RunInfo& info = first.info;
    // An index's name includes which of its process's datasets it is of.
    const bool is_one_process = !info.job_id.empty() && info.job_id == second.info.job_id;
    const bool share_a_dataset = is_of_ranks ? !ignores_other_ranks(info) : is_one_process;
    return shared_samples(identities_of(first), identities_of(second),
                          has_names_of_its_own(info) || share_a_dataset);
}

std::string basis_of(const Sharing& sharing, const RunInfo& info) {
    if (sharing.basis == Sharing::Basis::Content || info.watched.named_by.empty()) return "by their content";
    return has_names_of_its_own(info) ? fmt::format("by their {}s", info.watched.named_by)
                                      : "by their indices in the innermost dataset";
}

std::optional<RankIdentities> compare_identities(std::span<const AuditedSession> ranks) {
    // A fault of this kind shows between any two ranks.
    constexpr std::size_t kMostCompared = 8;
    using Level = AuditFinding::Level;
    const RunInfo& info = ranks[0].info;
    const bool deals_indices = !lacks_indices(info) && !ignores_other_ranks(info);
    if (ranks.size() < 2 || !info.is_watched() || info.draws_freely) return std::nullopt;

    Sharing sharing;
    for (std::size_t other = 1; other < std::min(ranks.size(), kMostCompared); ++other) {
        sharing = sharing_of(ranks[0], ranks[other], true);
        if (sharing.compared == 0) return std::nullopt;
        if (sharing.basis == Sharing::Basis::Doubt) {
            return {
                {{Level::Warning, "ranks", "Every rank reads its whole dataset, without a DistributedSampler",
                  "Whether they have the same data cannot be told, since it names no files and augments by "
                  "itself.",
                  watched_advice_on_ranks(info)}}};
        }
        const auto renumbered =
            std::ranges::count_if(sharing.pairs, [](const auto& pair) { return pair.first != pair.second; });
        const std::int64_t shared = std::ssize(sharing.pairs);
        if (!lacks_indices(info) && shared > 0 && renumbered == 0) return std::nullopt;
        // A stream's last batch may be filled up with samples that another rank has had.
        if (shared <= (lacks_indices(info) && sharing.compared > 4 * info.batch_size ? info.batch_size : 0))
            continue;
        return {{{Level::Fault, "ranks",
                  deals_indices ? "The ranks have different splits or orders of the data" : "Ranks overlap",
                  fmt::format("In one epoch, {} and {} share {} of {}, {}.", rank_name(ranks, 0),
                              rank_name(ranks, other), format_count(shared),
                              format_counted(sharing.compared, "sample"), basis_of(sharing, info)),
                  advice_on_shared_samples(info)},
                 shared}};
    }
    if (deals_indices) return std::nullopt;
    // Contents that a stream augments by itself never agree.
    const bool is_sure = sharing.basis == Sharing::Basis::Name || !lacks_indices(info);
    return {
        {{.level = is_sure ? Level::Passed : Level::Remark,
          .check = "ranks",
          .title = is_sure ? "The ranks have samples of their own" : "No sample is known to go to two ranks",
          .detail = fmt::format("Compared {} of each with those of {}, {}.",
                                format_counted(sharing.compared, "sample"), rank_name(ranks, 0),
                                basis_of(sharing, info)),
          .is_open = !is_sure}}};
}

}  // namespace feedscope
