#include "feedscope/verdict/hotspots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {

std::vector<Hotspot> lines_of(const CallTree& tree, const StackTime& time) {
    std::map<std::pair<std::string_view, std::int64_t>, Hotspot> by_line;
    for (const auto& [id, ms] : time.by_frame) {
        const CallTree::Node* const node = tree.find(id);
        if (node == nullptr || ms.sum() <= 0) continue;
        const Frame& frame = node->telling->frame;
        Hotspot& line = by_line.try_emplace({frame.file, frame.line}, Hotspot{frame}).first->second;
        line.running_share += ms.running / time.all.sum();
        line.asleep_share += ms.asleep / time.all.sum();
    }
    std::vector<Hotspot> lines;
    lines.reserve(by_line.size());
    for (auto& [place, line] : by_line) lines.push_back(std::move(line));
    std::ranges::stable_sort(lines, std::greater(), &Hotspot::share);
    return lines;
}

bool is_enough(const StackTime& time) {
    constexpr std::int64_t kFewestLooks = 30;
    return time.looks >= kFewestLooks && time.all.sum() > 0;
}

Hotspots hotspots_of(const SessionReader& session, const RunInfo& info, std::span<const EpochRecord> epochs) {
    Hotspots hotspots{.time = judged_stack_time(session, info, epochs)};
    if (is_enough(hotspots.time)) hotspots.lines = lines_of(CallTree(session), hotspots.time);
    return hotspots;
}

// A stack does not say which stage it is in. But a line that takes more than all other stages together must
// be in this one.
const Hotspot* dominant_line(const Hotspots& hotspots, const EpochRecord& epoch, const PerStage<double>& work,
                             Stage stage) {
    constexpr double kLeastStageShare = 1.0 / 3;
    constexpr double kLeastOfStage = 0.4;
    constexpr double kDeviations = 2;
    if (hotspots.lines.empty() || work.sum() <= 0) return nullptr;
    const double stage_share = work[stage] / work.sum();
    const double work_ms = work.sum() * static_cast<double>(epoch.picks());

    // The latest steps of a long epoch speak for it only if they have their part of its work.
    const StepRange steps = *hotspots.time.steps;
    const double covered =
        static_cast<double>(steps.last + 1 - steps.first) / static_cast<double>(epoch.steps);
    if (covered < 0.5 && hotspots.time.all.sum() < covered * work_ms / 2) return nullptr;

    const double first = hotspots.lines[0].share();
    const double second = hotspots.lines.size() > 1 ? hotspots.lines[1].share() : 0;
    const auto doubt = [&](double variance) {
        return kDeviations * std::sqrt(std::max(variance, 0.0) / static_cast<double>(hotspots.time.looks));
    };
    const bool is_in_stage =
        stage_share >= kLeastStageShare && first - doubt(first * (1 - first)) > 1 - stage_share;
    const bool dominates =
        first >= kLeastOfStage * stage_share && first - second > std::max(doubt(first + second), first / 5);
    return is_in_stage && dominates ? hotspots.lines.data() : nullptr;
}

Listing hotspots_listing(const Hotspots& hotspots) {
    constexpr std::size_t kMostLines = 10;
    constexpr double kLeastShare = 0.005;
    Listing listing{.heading = {"Top lines"},
                    .columns = {{"Line"}, {"Share", 56, true}, {"Running", 64, true}, {"Asleep", 64, true}}};
    if (hotspots.lines.empty()) return listing;
    listing.heading.caption =
        fmt::format("of the time making batches; sampled in {}, {}",
                    Selection{hotspots.time.steps}.to_string(), amount_of(hotspots.time));
    const auto percent = [](double share) { return Cell{share > 0 ? rough_percent(share) : "-"}; };
    for (const Hotspot& line : hotspots.lines) {
        if (listing.rows.size() == kMostLines || line.share() < kLeastShare) break;
        listing.rows.push_back({{{place_of(line.frame) + (line.frame.is_own ? "" : " (library)")},
                                 percent(line.share()),
                                 percent(line.running_share),
                                 percent(line.asleep_share)}});
    }
    return listing;
}

}  // namespace feedscope
