#pragma once
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/chart/selection.h"
#include "feedscope/session/session_reader.h"

// A session's stack samples, added up.
namespace feedscope {

struct SampledMs {
    double running = 0;
    double asleep = 0;

    double sum() const { return running + asleep; }
    void operator+=(const SampledMs& more) { *this = {running + more.running, asleep + more.asleep}; }
    bool operator==(const SampledMs&) const = default;
};

struct StackTime {
    std::map<std::int64_t, SampledMs> by_frame;  // the innermost
    SampledMs all;
    std::int64_t looks = 0;          // stack samples; a "sample" is one of the dataset's
    std::optional<StepRange> steps;  // between which they lie

    // Those of the steps from `first` up to but not including `end`, and of that sample alone if one is
    // given.
    void add(const SessionReader& session, std::int64_t first, std::int64_t end,
             std::optional<std::int64_t> sample = {});
};

// In milliseconds, as measured, of the stages in which stacks are sampled.
PerStage<double> work_per_sample(const SessionReader& session, const EpochRecord& epoch);

// Of the steps that the verdict judges: those of its epoch without their start-up, and of the epochs before
// it as long as their work was alike. A long run gives only its latest samples, so the cost is bounded.
StackTime judged_stack_time(const SessionReader& session, const RunInfo& info,
                            std::span<const EpochRecord> epochs);

// "12.4 s in 1,240 stack samples"
std::string amount_of(const StackTime& time);

// A session's frames, each after its caller.
class CallTree {
public:
    struct Node : FrameNode {
        const Node* outer = nullptr;    // its caller's
        const Node* telling = nullptr;  // as by telling_frame(), of the stack that ends here
        int depth = 0;
    };

    explicit CallTree(const SessionReader& session);
    CallTree(const CallTree&) = delete;
    CallTree& operator=(const CallTree&) = delete;

    const std::map<std::int64_t, Node>& nodes() const { return nodes_; }
    // Null if there is none.
    const Node* find(std::int64_t id) const;
    // Each frame's own time with that of all that it called, by id.
    std::map<std::int64_t, SampledMs> totals(const StackTime& time) const;

private:
    std::map<std::int64_t, Node> nodes_;
};

// A line may be in several functions, as with a comprehension or a lambda.
inline bool is_same_line(const Frame& one, const Frame& other) {
    return one.line == other.line && one.file == other.file;
}

}  // namespace feedscope
