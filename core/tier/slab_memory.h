#pragma once
#include <functional>
#include <span>
#include <vector>

#include "feedscope/device/host_memory.h"
#include "feedscope/residency/planner.h"

namespace feedscope {

// The bytes of the RAM cache or of the VRAM pool, allocated a slab at a time as the planner opens them.
// For the planning thread; the addresses it gives stay valid for its life.
class SlabMemory {
public:
    using Allocate = std::function<Memory(std::int64_t bytes)>;

    explicit SlabMemory(Allocate allocate) : allocate_(std::move(allocate)) {}

    std::byte* address(std::span<const Slab> slabs, std::int64_t offset);

private:
    Allocate allocate_;
    std::vector<Memory> memory_;
};

}  // namespace feedscope
