#include "feedscope/audit/audit_ranks.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

std::string samples_and_source(const RunInfo& info) {
    return fmt::format("{} of {}", format_counted(info.samples, "sample"),
                       info.source_path.empty() ? info.source_kind : info.source_path);
}

void check_pair(const AuditedSession& first, const AuditedSession& second) {
    const RunInfo& a = first.info;
    const RunInfo& b = second.info;
    const auto refuse = [&](std::string_view why) {
        throw SessionError(fmt::format("{} and {} {}", first.file.string(), second.file.string(), why));
    };
    if (a.host == b.host && a.started_at == b.started_at && a.rank == b.rank)
        refuse("are the same run; give each rank's session once");
    // A script may give each rank a shard as its dataset.
    if (a.is_watched() && b.is_watched() && !a.job_id.empty() && a.job_id == b.job_id) return;
    // Each host may have its own copy of the data, in a place of its own.
    if (a.samples != b.samples || a.source_kind != b.source_kind ||
        (a.host == b.host && a.source_path != b.source_path)) {
        refuse(fmt::format("are of different data, {} against {}; give the ranks of one job",
                           samples_and_source(a), samples_and_source(b)));
    }
    if (a.augment != b.augment) {
        refuse(
            fmt::format("have different picks, with loader.augment {} against {}; give the ranks of one job",
                        a.augment, b.augment));
    }
}

std::string mistake_of(std::span<const AuditedSession> sessions, std::size_t first, std::size_t second) {
    const RunInfo& a = sessions[first].info;
    const RunInfo& b = sessions[second].info;
    const auto differ = [&](std::string_view setting, const auto& in_a, const auto& in_b) {
        return fmt::format("{} is {} on {} and {} on {}. Give every rank the same.", setting, in_a,
                           rank_name(sessions, first), in_b, rank_name(sessions, second));
    };
    if (a.world_size != b.world_size)
        return differ(a.is_watched() ? "WORLD_SIZE" : "loader.world_size", a.world_size, b.world_size);
    if (a.rank == b.rank) {
        return fmt::format("{} and {} both ran as rank {} of {}. {}", sessions[first].file.string(),
                           sessions[second].file.string(), a.rank, a.world_size,
                           a.world_size > 1 ? "Give each process its own loader.rank."
                                            : "Set loader.rank and loader.world_size in each process; or, if "
                                              "these are separate runs, audit them one at a time.");
    }
    if (a.shuffles != b.shuffles)
        return differ(a.is_watched() ? "The sampler's shuffle" : "loader.shuffle", a.shuffles, b.shuffles);
    if (a.shuffles && !a.is_watched() && !a.own_sampler && a.seed != b.seed)
        return differ("run.seed", a.seed, b.seed);
    return "";
}

}  // namespace

void check_one_job(std::span<const AuditedSession> sessions) {
    for (std::size_t second = 1; second < sessions.size(); ++second) {
        for (const AuditedSession& first : sessions.first(second)) check_pair(first, sessions[second]);
    }
}

std::string rank_mistake(std::span<const AuditedSession> sessions) {
    for (std::size_t second = 1; second < sessions.size(); ++second) {
        for (std::size_t first = 0; first < second; ++first) {
            if (std::string mistake = mistake_of(sessions, first, second); !mistake.empty()) return mistake;
        }
    }
    return "";
}

std::string rank_name(std::span<const AuditedSession> sessions, std::size_t session) {
    const std::int64_t rank = sessions[session].info.rank;
    if (std::ranges::count(sessions, rank, [](const AuditedSession& each) { return each.info.rank; }) == 1)
        return fmt::format("rank {}", rank);
    return fmt::format("rank {} ({})", rank, sessions[session].file.string());
}

std::int64_t ranks_in_job(std::span<const AuditedSession> sessions) {
    return std::ranges::min_element(sessions, {},
                                    [](const AuditedSession& each) { return each.info.world_size; })
        ->info.world_size;
}

}  // namespace feedscope
