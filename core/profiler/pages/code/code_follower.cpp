#include "feedscope/pages/code/code_follower.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "feedscope/verdict/hotspots.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

void add_line(LineList& list, const Frame& frame, const std::optional<Frame>& chosen,
              std::vector<Cell> figures) {
    // A package's folders would leave no room for the line.
    const std::string place = place_of(frame);
    figures.insert(figures.begin(),
                   {place.substr(place.rfind('/') + 1), frame.is_own ? Ink::Text : Ink::Secondary});
    list.listing.rows.push_back(
        {.cells = std::move(figures), .is_current = chosen && is_same_line(frame, *chosen)});
    list.frames.push_back(frame);
}

LineList top_lines(const std::vector<Hotspot>& lines, const std::optional<Frame>& chosen) {
    constexpr std::size_t kMostLines = 100;
    if (lines.empty()) return {};
    LineList list{
        {.heading = {"Top lines", "a library's are grey"}, .columns = {{}, {"", 40}, {"", 54, true}}}};
    for (const Hotspot& line : lines | std::views::take(kMostLines)) {
        std::vector<Stretch> bar{{0, line.running_share, kRunningInk},
                                 {line.running_share, line.share(), kAsleepInk}};
        std::erase_if(bar, [](const Stretch& part) { return part.to <= part.from; });
        add_line(list, line.frame, chosen,
                 {{.bar = std::move(bar)}, {line.share() < 0.005 ? "<1%" : rough_percent(line.share())}});
    }
    return list;
}

LineList lines_of_stack(const Stack& stack, const std::optional<Frame>& chosen) {
    LineList list{{.heading = {"Stack", "the innermost call is last"}, .columns = {{}}}};
    for (const Frame& frame : stack) add_line(list, frame, chosen, {});
    return list;
}

std::string why_no_stacks(const SessionReader& session, bool is_selected) {
    if (!session.info().offers().stacks) return "Stacks are sampled only in a script's own loader.";
    if (!session.step_of_stack_sample(INT64_MAX, 0)) {
        return session.state().is_live() ? "No stack samples yet. They come as each step ends."
                                         : "This session has no stack samples.";
    }
    return is_selected ? "No stack sample fell in the selection. Select more steps, or choose another scope."
                       : "No stack sample fell in these steps. Choose the whole run.";
}

}  // namespace

StackTime CodeFollower::time_in(const SessionReader& session, const Selection& scope,
                                const std::stop_token& stop) {
    constexpr std::int64_t kParts = 64;  // between which it can be stopped
    if (std::exchange(scope_, scope) != scope) {
        settled_ = {};
        settled_end_ = 0;
    }
    const StepRange steps = scope.steps.value_or(StepRange{0, INT64_MAX - 1});
    const std::optional<std::int64_t> latest = session.step_of_stack_sample(steps.last + 1, 0);
    if (!latest || *latest < steps.first) return {};
    settled_end_ = std::max(settled_end_, steps.first);
    const std::int64_t part = (*latest - settled_end_) / kParts + kParts;
    while (settled_end_ < *latest && !stop.stop_requested()) {
        const std::int64_t end = settled_end_ + std::min(part, *latest - settled_end_);
        settled_.add(session, settled_end_, end, scope.sample);
        settled_end_ = end;
    }
    StackTime time = settled_;
    time.add(session, *latest, *latest + 1, scope.sample);
    return time;
}

CodeView CodeFollower::look(const CodeRequest& request, const std::stop_token& stop) {
    using Scope = CodeRequest::Scope;
    const SessionReader session(session_);
    const Selection& selection = request.selection;
    const bool is_selected = request.scope == Scope::Selected;
    const StackTime time =
        request.scope == Scope::Judged
            ? judged_stack_time(session, session.info(), session.epochs())
            : time_in(session, is_selected ? Selection{selection.steps, selection.sample} : Selection(),
                      stop);
    const CallTree tree(session);
    const std::vector<Hotspot> lines = lines_of(tree, time);

    CodeView view{.flame = flame_graph(tree, time), .line = request.line};
    if (view.flame.empty()) {
        view.why_empty = why_no_stacks(session, is_selected);
    } else {
        view.sampled = fmt::format("{}{}{}", is_selected ? "" : Selection{time.steps}.to_string() + " · ",
                                   amount_of(time), is_enough(time) ? "" : " · too few to trust the shares");
    }
    if (!view.line && !selection.stack.empty()) view.line = *telling_frame(selection.stack);
    if (!view.line && !lines.empty()) view.line = lines.front().frame;
    view.top = top_lines(lines, view.line);
    view.stack = lines_of_stack(selection.stack, view.line);
    if (view.line) view.source = annotated_source(tree, time, *view.line);
    return view;
}

}  // namespace feedscope
