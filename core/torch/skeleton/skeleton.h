#pragma once
#include <initializer_list>
#include <memory>
#include <vector>

#include "feedscope/device/backend.h"
#include "feedscope/elementwise/program.h"
#include "feedscope/skeleton/promise.h"
#include "feedscope/skeleton/slot_errors.h"

namespace feedscope {

// An expression, compiled by Promise::into_skeleton(). Immutable and cheap to copy: any thread may call it.
class Skeleton {
public:
    struct Counts {
        std::int64_t operations = 0;  // once equal ones are shared and scalar chains are folded
        std::int64_t passes = 0;      // on the CPU: a fused run, a matmul, a sum or a change of dtype each
        std::int64_t buffers = 0;     // tensors that a run allocates, its result included
        std::int64_t registers = 0;   // the most values that a fused run holds beside its inputs and output
    };

    struct Choice {
        Backend backend = Backend::Simd;
        std::int64_t threads = 1;  // of the host
    };

    // Takes a tensor for each slot, with any strides, all on one device; it changes none of them. The result
    // is contiguous, new, and on that device. Throws IncorrectSlotAmount or NotSameLayoutAtSlot.
    at::Tensor run(const std::vector<at::Tensor>& inputs) const;

    // The expression with these in place of its slots, to be compiled with whatever is made of it. Throws as
    // run() does.
    Promise compose(const std::vector<Promise>& inputs) const;
    Promise compose(const std::vector<at::Tensor>& inputs) const;
    Promise compose(std::initializer_list<Promise> inputs) const { return compose(std::vector(inputs)); }

    // How run() would do the largest pass over these inputs. LibTorch picks the threads of a matmul or a sum.
    Choice choice_for(const std::vector<at::Tensor>& inputs) const;

    Counts counts() const noexcept;

    // For a skeleton that is one fused pass over one slot. Throws LayoutError for any other.
    const Program& program() const;

private:
    friend class Promise;
    struct Compiled;

    explicit Skeleton(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

    std::shared_ptr<const Compiled> compiled_;
};

}  // namespace feedscope
