#include "feedscope/pages/code/flame_graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/units.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

constexpr double kNarrowestBox = 0.0005;
constexpr int kDeepestBox = 200;

std::string time_in_box(double ms, double all_ms, bool is_asleep) {
    return fmt::format("{} for {} ms, {} of the sampled time", is_asleep ? "Asleep" : "Running",
                       format_figure(ms), rough_percent(ms / all_ms));
}

}  // namespace

std::vector<FlameBox> flame_graph(const CallTree& tree, const StackTime& time) {
    const double all_ms = time.all.sum();
    const std::map<std::int64_t, SampledMs> totals = tree.totals(time);
    std::vector<const CallTree::Node*> nodes;
    nodes.reserve(totals.size());
    for (const auto& [id, ms] : totals) nodes.push_back(tree.find(id));
    // In the order of the source, so that boxes keep their places as a run goes on.
    std::ranges::stable_sort(nodes, {}, [](const CallTree::Node* node) {
        return std::tie(node->depth, node->frame.file, node->frame.line);
    });

    std::vector<FlameBox> boxes;
    for (const bool is_asleep : {false, true}) {
        const auto part = is_asleep ? &SampledMs::asleep : &SampledMs::running;
        if (time.all.*part <= 0) continue;
        const double start = is_asleep ? time.all.running / all_ms : 0;
        const double share = time.all.*part / all_ms;
        boxes.push_back({0, is_asleep, 0, start, start + share, std::nullopt,
                         fmt::format("{} {}", is_asleep ? "asleep" : "running", rough_percent(share)),
                         time_in_box(time.all.*part, all_ms, is_asleep) +
                             (is_asleep ? "\nWaiting for a file, the network, a lock or a timer"
                                        : "\nOn a core, or waiting for one")});
        std::map<const CallTree::Node*, double> next_free{{nullptr, start}};
        for (const CallTree::Node* node : nodes) {
            const double ms = totals.at(node->id).*part;
            if (ms / all_ms < kNarrowestBox || node->depth >= kDeepestBox) continue;
            const double from = next_free[node] = next_free[node->outer];
            next_free[node->outer] += ms / all_ms;
            const Frame& frame = node->frame;
            boxes.push_back({node->id, is_asleep, node->depth + 1, from, from + ms / all_ms, frame,
                             place_of(frame),
                             fmt::format("{}{}\n{}", place_of(frame), frame.is_own ? "" : " (library)",
                                         time_in_box(ms, all_ms, is_asleep))});
        }
    }
    std::ranges::stable_sort(boxes, {}, [](const FlameBox& box) { return std::pair(box.depth, box.from); });
    return boxes;
}

}  // namespace feedscope
