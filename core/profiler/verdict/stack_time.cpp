#include "feedscope/verdict/stack_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "feedscope/base/units.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

// Enough for shares that are good to a point.
constexpr std::int64_t kMostLooks = 8000;
constexpr std::size_t kMostEpochsLookedAt = 32;

// Each worker's first batch opens files and fills buffers. The verdict sets the wait for the very first one
// apart, so the others are start-up only if the loop did not wait much for them either.
std::int64_t steps_of_startup(const SessionReader& session, const RunInfo& info, const EpochRecord& epoch) {
    constexpr double kNotableShare = 0.25;
    if (epoch.steps < 2 || (epoch.first_step > 0 && epoch.startup_wait_ms <= 0)) return 0;
    const std::int64_t first_batches = std::max<std::int64_t>(std::min(info.workers, epoch.steps / 2), 1);
    double wait_ms = 0;
    for (const StepRecord& step : session.steps(epoch.first_step + 1, first_batches - 1))
        wait_ms += step.wait_ms;
    return wait_ms > kNotableShare * epoch.wait_ms.sum() ? 1 : first_batches;
}

bool is_work_alike(const PerStage<double>& judged, const PerStage<double>& other) {
    constexpr double kMostDifference = 0.2;
    double difference = 0;
    for (const Stage stage : kStages) difference += std::abs(judged[stage] - other[stage]);
    return difference <= kMostDifference * judged.sum();
}

}  // namespace

PerStage<double> work_per_sample(const SessionReader& session, const EpochRecord& epoch) {
    const PerTask<Cost> costs = session.costs(epoch.epoch, epoch.epoch + 1);
    const auto ms = [&](Task task) {
        return to_ms(costs[task].cpu + costs[task].asleep + costs[task].queued) /
               static_cast<double>(std::max<std::int64_t>(epoch.picks(), 1));
    };
    return {{ms(Task::Source), 0, ms(Task::Row), ms(Task::Finish), 0}};
}

void StackTime::add(const SessionReader& session, std::int64_t first, std::int64_t end,
                    std::optional<std::int64_t> sample) {
    if (first >= end) return;
    for (const FrameTime& each : session.frame_times(first, end, sample)) {
        by_frame[each.frame] += {each.running_ms, each.asleep_ms};
        all += {each.running_ms, each.asleep_ms};
    }
    looks += session.stack_sample_count(first, end, sample);
    steps = {std::min(first, steps ? steps->first : first), std::max(end - 1, steps ? steps->last : first)};
}

StackTime judged_stack_time(const SessionReader& session, const RunInfo& info,
                            std::span<const EpochRecord> epochs) {
    StackTime time;
    const EpochRecord* const judged = judged_epoch(epochs);
    if (judged == nullptr || !info.offers().stacks) return time;
    const PerStage<double> work = work_per_sample(session, *judged);
    for (const EpochRecord& epoch :
         std::span(epochs.data(), judged + 1) | std::views::reverse | std::views::take(kMostEpochsLookedAt)) {
        if (&epoch != judged && !is_work_alike(work, work_per_sample(session, epoch))) break;
        const std::int64_t end = epoch.first_step + epoch.steps;
        const std::int64_t first = epoch.first_step + steps_of_startup(session, info, epoch);
        const std::int64_t earliest = session.step_of_stack_sample(end, kMostLooks - time.looks).value_or(0);
        time.add(session, std::max(first, earliest), end);
        if (time.looks >= kMostLooks) break;
    }
    return time;
}

std::string amount_of(const StackTime& time) {
    const double ms = time.all.sum();
    return fmt::format("{} {} in {}", format_figure(ms < 1000 ? ms : ms / 1000), ms < 1000 ? "ms" : "s",
                       format_counted(time.looks, "stack sample"));
}

CallTree::CallTree(const SessionReader& session) {
    for (FrameNode& stored : session.frames()) {
        const Node* const outer = find(stored.caller);
        const std::int64_t id = stored.id;
        Node& node = nodes_[id] = {std::move(stored), outer, nullptr, outer ? outer->depth + 1 : 0};
        const Node* const own = outer && outer->telling->frame.is_own ? outer->telling : nullptr;
        node.telling = own && (!node.frame.is_own || is_same_line(own->frame, node.frame)) ? own : &node;
    }
}

const CallTree::Node* CallTree::find(std::int64_t id) const {
    const auto found = nodes_.find(id);
    return found == nodes_.end() ? nullptr : &found->second;
}

std::map<std::int64_t, SampledMs> CallTree::totals(const StackTime& time) const {
    std::map<std::int64_t, SampledMs> totals = time.by_frame;
    std::erase_if(totals, [this](const auto& each) { return find(each.first) == nullptr; });
    for (const auto& [id, node] : nodes_ | std::views::reverse) {
        if (const auto total = totals.find(id); node.outer && total != totals.end())
            totals[node.outer->id] += total->second;
    }
    return totals;
}

}  // namespace feedscope
