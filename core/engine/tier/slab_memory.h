#pragma once
#include <functional>
#include <span>
#include <vector>

#include "feedscope/device/host_memory.h"
#include "feedscope/residency/planner.h"

namespace feedscope {

// The bytes of the RAM cache or of the VRAM pool, allocated a slab at a time as the planner opens them.
// For the planning thread; the addresses it gives stay valid until their slab is freed.
class SlabMemory {
public:
    using Allocate = std::function<Memory(std::int64_t bytes)>;

    explicit SlabMemory(Allocate allocate) : allocate_(std::move(allocate)) {}

    std::byte* address(std::span<const Slab> slabs, std::int64_t offset);

    std::int64_t bytes() const noexcept { return bytes_; }
    // Frees the slabs after these. False if there are none.
    bool keep_only(std::span<const Slab> slabs);

private:
    Allocate allocate_;
    std::vector<Memory> memory_;
    std::int64_t bytes_ = 0;
};

}  // namespace feedscope
