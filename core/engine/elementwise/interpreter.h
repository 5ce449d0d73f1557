#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "feedscope/elementwise/program.h"

// Runs a program with the widest vectors that this CPU has: each instruction over a block of elements, which
// is short enough for the registers to stay in the nearest cache.
namespace feedscope {

inline constexpr std::int64_t kBlockElements = 1024;

// One thread's reusable memory. It only ever grows.
class BlockScratch {
public:
    // Aligned to a cache line. What an earlier call returned is no longer valid.
    template <class Real>
    Real* room_for(std::int64_t count) {
        const std::size_t lines = count * sizeof(Real) / sizeof(Line) + 1;
        if (lines_.size() < lines) lines_.resize(lines);
        return reinterpret_cast<Real*>(lines_.data());
    }

private:
    struct alignas(64) Line {
        std::byte bytes[64];
    };
    std::vector<Line> lines_;
};

template <class Real>
struct Block {
    const Real* const* inputs;
    Real* output;  // may be one of the inputs
    std::int64_t count;
    Real* registers;  // register i starts at i × stride
    std::int64_t stride;
    // Unless null, this computes the sensitive instructions. `to` may be `from`.
    void (*sensitive)(Opcode opcode, const Real* from, Real* to, std::int64_t count) = nullptr;
};

void run_block(const Instruction* code, const Block<float>& block);
void run_block(const Instruction* code, const Block<double>& block);

// Gives the bytes of run_row_share(), and touches none outside the two rows.
void run_row(const Instruction* code, std::int32_t registers, Encoding encoding, const std::byte* input,
             std::byte* output, std::int64_t count, BlockScratch& scratch);

}  // namespace feedscope
