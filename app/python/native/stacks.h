#pragma once
#include "feedscope/trace/stack.h"
#include "text.h"

namespace feedscope::python {

// A Stack in Python: file, function, line, and whether it is the user's own.
using Frames = std::vector<std::tuple<Text, Text, std::int64_t, bool>>;

inline Frames frames_of(const Stack& stack) {
    Frames frames;
    for (const auto& [file, function, line, is_own] : stack)
        frames.emplace_back(Text{file}, Text{function}, line, is_own);
    return frames;
}

inline Stack stack_of(const Frames& frames) {
    Stack stack;
    for (const auto& [file, function, line, is_own] : frames) stack.push_back({file, function, line, is_own});
    return stack;
}

}  // namespace feedscope::python
