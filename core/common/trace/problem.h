#pragma once
#include <optional>
#include <string>
#include <vector>

#include "feedscope/trace/stack.h"

namespace feedscope {

// Something that went wrong in a run. docs/diagnosis.md lists the kinds.
struct Problem {
    enum class Level { Fault, Warning };

    std::string kind;
    Level level = Level::Warning;
    std::string title;   // a sentence without its full stop, which never quotes the data
    std::string detail;  // sentences; this and the advice may be empty
    std::string advice;

    // Where known.
    std::optional<std::int64_t> step;
    std::vector<SampleOrigin> samples;  // the guilty ones, or else all the candidates
    std::optional<std::int64_t> worker;
    std::optional<std::int64_t> rank;  // only where several ranks are taken together
    Stack stack;
};

constexpr std::string_view name_of(Problem::Level level) {
    return level == Problem::Level::Fault ? "fault" : "warning";
}

}  // namespace feedscope
