#pragma once
#include <cstddef>
#include <vector>

#include "feedscope/augment/pass.h"
#include "feedscope/block/shape.h"
#include "feedscope/pipeline/pipeline.h"

// The last thing that is done to a row: narrowing its floats, and putting its channels last.
namespace feedscope {

Dtype dtype_of(OutputDtype output);

// A pass that only packs what this one would have written, and normalises as it does.
Pass as_packing(Pass pass, Packing packing);

// `passes`, which may be none, make an array of `planar`. Afterwards they make its packed form.
void append_packing(const ArrayType& planar, Packing packing, std::vector<Pass>& passes);

// Float32 elements as `dtype`, in a plain loop. Any other dtype than the two of 16 bits leaves them as they
// are.
std::vector<std::byte> narrowed(std::vector<std::byte> elements, Dtype dtype);

// A packing pass, with the widest vectors that this CPU has.
void run_packing(const PassRow& row);

}  // namespace feedscope
