#pragma once
#include "feedscope/chart/chart.h"
#include "feedscope/verdict/stack_time.h"

namespace feedscope {

struct SourceLine {
    std::int64_t number = 0;
    std::string text;
    // Of the sampled time, in this line and in all that it called.
    double running_share = 0;
    double asleep_share = 0;

    bool operator==(const SourceLine&) const = default;
};

struct AnnotatedSource {
    Heading heading;
    std::string path;
    // If set, there are only the lines that the session knows, each with its function's name for a text.
    std::string why_no_text;
    std::vector<SourceLine> lines;  // in order

    bool operator==(const AnnotatedSource&) const = default;
};

// Of the file that `chosen` is in. Its text is read from this machine, and only given if it is what ran.
AnnotatedSource annotated_source(const CallTree& tree, const StackTime& time, const Frame& chosen);

}  // namespace feedscope
