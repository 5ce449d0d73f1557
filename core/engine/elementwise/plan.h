#pragma once
#include "feedscope/elementwise/graph.h"

namespace feedscope::skeleton {

// One pass over memory. Values are numbered: the leaves, and then the buffers.
struct PlannedPass {
    Operation operation;  // of its result; if that is elementwise, `program` has all of the work
    Program program;
    ArrayType type;
    std::vector<std::int32_t> inputs;
    std::int32_t output = 0;             // for a program, it may be one of the inputs
    std::vector<std::int32_t> released;  // buffers that no later pass uses
};

struct Plan {
    std::vector<PlannedPass> passes;  // the last gives the result, which is never a leaf
    std::int32_t leaves = 0;
    std::int32_t buffers = 0;
};

// Folds scalars, fuses each run of elementwise operations of one shape and dtype into a program, and lets
// values whose lives do not overlap share registers and buffers.
Plan make_plan(Graph graph);

}  // namespace feedscope::skeleton
