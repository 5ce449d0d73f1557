#pragma once
#include <string_view>

#include "stand_in/machine.h"

namespace stand_in {

struct Index3 {
    unsigned x = 0;
    unsigned y = 0;
    unsigned z = 0;
};

// CUDA's built-in variables, for the thread that is being run.
Index3 thread_index();
Index3 block_index();
Index3 block_size();
Index3 grid_size();

struct KernelEntry {
    const char* name;
    void (*run)(const void* rows);  // one thread
};

// Null unless Feedscope has a kernel of this name.
const KernelEntry* find_kernel(std::string_view name);

// Runs every thread of the grid, and holds each of their loads and stores to the card's allocations.
void run_grid(Machine& machine, Stream& stream, const Clock& known, const KernelEntry& kernel, Index3 grid,
              Index3 block, const void* rows);

}  // namespace stand_in
