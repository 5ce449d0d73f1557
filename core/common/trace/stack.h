#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/trace/batch_trace.h"

// Where a script's Python code was. A session has the places, and never the code.
namespace feedscope {

struct Frame {
    std::string file;
    std::string function;
    std::int64_t line = 0;
    bool is_own = false;  // the user's, as against Python's or an installed package's

    auto operator<=>(const Frame&) const = default;
};

// The innermost frame is last.
using Stack = std::vector<Frame>;

// The innermost of the user's own, or else the innermost of all. Null for an empty stack.
const Frame* telling_frame(const Stack& stack);
// "train.py:12 in __getitem__"; a package's file keeps its folders, as in "PIL/Image.py:3500 in open".
std::string place_of(const Frame& frame);

// One look at a thread that was making a batch. Its stack begins within the DataLoader's fetch.
struct StackSample {
    Stack stack;
    std::optional<std::int64_t> sample;  // none in collate_fn, or where all are fetched in one call
    bool is_asleep = false;              // it neither had a core nor wanted one
    double ms = 0;                       // the time for which it stands
    std::int64_t step = 0;
};

// A session's stacks share their outer frames, as a tree.
struct FrameNode {
    std::int64_t id = 0;      // from 1, and above its caller's
    std::int64_t caller = 0;  // 0 for an outermost frame
    Frame frame;
    std::uint32_t file_checksum = 0;  // CRC-32 of the file as it ran; 0 if that is not known
};

// Of the samples whose innermost frame is that node.
struct FrameTime {
    std::int64_t frame = 0;
    double running_ms = 0;
    double asleep_ms = 0;
};

// A wait that is going on, or in which the run ended.
struct Stall {
    std::int64_t step = 0;
    double start_s = 0;
    double usual_ms = 0;      // of such a wait or step; 0 if there has been none
    bool is_of_loop = false;  // the loop has stopped asking for batches
    std::optional<std::int64_t> worker;
    std::optional<SampleOrigin> sample;
    Stack stack;
};

}  // namespace feedscope
