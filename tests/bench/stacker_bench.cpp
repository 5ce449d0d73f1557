#include <ATen/ops/randint.h>
#include <ATen/ops/stack.h>
#include <fmt/format.h>

#include "contest.h"
#include "feedscope/tensor/tensor_stacker.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope::bench {
namespace {

// Both sides allocate their result on every call, as a loader's collation does.
Contest contest(int count, const ArrayType& type, std::int64_t dim) {
    std::vector<at::Tensor> tensors(count);
    for (at::Tensor& tensor : tensors) tensor = at::randint(256, type.shape.dims(), scalar_type(type.dtype));
    return {.name = fmt::format("stack {} of {} along {}", count, type.to_string(), dim),
            .target = 1.0,
            .ours = [=] { TensorStacker().stack(tensors, dim); },
            .peer = [=] { at::stack(tensors, dim); }};
}

}  // namespace

std::vector<Contest> stacker_contests() {
    return {
        contest(64, {Dtype::Float32, {3, 224, 224}}, 0), contest(64, {Dtype::UInt8, {3, 224, 224}}, 0),
        contest(256, {Dtype::Float32, {3, 32, 32}}, 0),  contest(256, {Dtype::UInt8, {3, 32, 32}}, 0),
        contest(32, {Dtype::Int64, {2048}}, 0),           // tokens
        contest(16, {Dtype::Float32, {3, 112, 112}}, 1),  // frames into a clip
        contest(8, {Dtype::Float32, {256, 256}}, -1),     // bands into channels-last
    };
}

}  // namespace feedscope::bench
