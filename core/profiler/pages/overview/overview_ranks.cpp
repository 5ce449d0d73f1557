#include "feedscope/pages/overview/overview_ranks.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope {

namespace fs = std::filesystem;

std::optional<RankPanel> RankFollower::refresh(const fs::path& session, const RunInfo& info,
                                               const RunState& state) {
    constexpr Nanoseconds kShortestRest = 1'000'000'000;
    constexpr int kRestOverWork = 30;
    const Nanoseconds start = now();
    if (info.world_size < 2 || (state.is_live() && start < next_check_)) return panel_;

    const std::vector<fs::path> files = rank_sessions(session);
    // A pipeline may also be run as one rank alone.
    panel_ =
        files.size() > 1 || info.offers().script_figures ? std::optional(look(files, info)) : std::nullopt;
    next_check_ = now() + std::max(kShortestRest, kRestOverWork * (now() - start));
    return panel_;
}

RankPanel RankFollower::look(const std::vector<fs::path>& files, const RunInfo& info) {
    try {
        const RankComparison comparison = compare_ranks(files);
        RankPanel panel{comparison.text, comparison.slowest ? Ink::Wait : Ink::Compute,
                        ranks_listing(comparison)};
        Listing& listing = panel.listing;
        listing.heading.caption +=
            fmt::format("{}showing rank {}", listing.heading.caption.empty() ? "" : " · ", info.rank);
        set_widths(listing, {{"Status", 76},
                             {"Steps", 58},
                             {"Samples/s", 58},
                             {"Waiting", 56},
                             {"Own step", 64},
                             {"Collectives", 74},
                             {"Cause", 76}});
        listing.columns.push_back({"Violations", 76, true});
        for (const RankRow& rank : comparison.ranks) {
            const SessionReader reader(rank.file);
            std::int64_t& violations = violations_[rank.file];
            violations += std::ssize(reader.violations(violations));
            panel.is_live |= reader.state().is_live();

            ListingRow& row = listing.rows[panel.files.size()];
            row.is_current = rank.rank == info.rank;
            row.cells.resize(listing.columns.size() - 1);
            row.cells.push_back(violations > 0
                                    ? Cell{format_count(violations), Ink::Violation, Ink::Violation}
                                    : Cell{"0", Ink::Secondary});
            panel.files.push_back(rank.file);
        }
        return panel;
    } catch (const SessionError& error) {
        return {fmt::format("The ranks cannot be compared: {}.", error.what()), Ink::Violation, {{"Ranks"}}};
    }
}

fs::path session_to_open(const fs::path& path) {
    if (std::error_code unknown; fs::exists(path, unknown)) return path;
    const std::vector<fs::path> files = rank_sessions(path);
    try {
        return compare_ranks(files).telling().file;
    } catch (const SessionError&) {
        // Opening it says what is wrong.
        return files.front();
    }
}

}  // namespace feedscope
