#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/log2.h>
#include <ATen/ops/rand.h>
#include <fmt/format.h>

#include "contest.h"
#include "feedscope/base/units.h"
#include "feedscope/skeleton/skeleton.h"

namespace feedscope::bench {
namespace {

constexpr double kTarget = 1.5;

// `chain` is written once, and makes a promise of slots or an eager result of tensors. Both sides allocate
// their result on every call.
template <class Chain>
void add_contests(std::vector<Contest>& contests, std::string_view name, Chain chain) {
    for (const std::int64_t elements : {4'096, 150'528, 4'194'304}) {
        const Slot x({elements});
        const Slot y = x.clone();
        const Skeleton skeleton = chain(x, y).into_skeleton({x, y});
        if (skeleton.counts().operations != 5) throw std::logic_error("the chain must keep five operations");
        const std::vector<at::Tensor> inputs{at::rand({elements}) + 0.5, at::rand({elements}) + 0.5};
        contests.push_back(
            {fmt::format("skeleton, {}, {} elements", name, format_count(static_cast<double>(elements))),
             kTarget, [=] { skeleton.run(inputs); }, [=] { chain(inputs[0], inputs[1]); }});
    }
}

}  // namespace

std::vector<Contest> skeleton_contests() {
    std::vector<Contest> contests;
    add_contests(contests, "clamp((x * y + x) * 0.3 - y, 0, 1)",
                 [](const auto& x, const auto& y) { return clamp((x * y + x) * 0.3 - y, 0, 1); });
    add_contests(contests, "log2(x * y + 1) * 0.3 / y",
                 [](const auto& x, const auto& y) { return log2(x * y + 1) * 0.3 / y; });
    add_contests(contests, "x / (exp((x - y) * 0.3) + 1)",
                 [](const auto& x, const auto& y) { return x / (exp((x - y) * 0.3) + 1); });
    // The worst case: the subtraction may cancel, so the skeleton has to call LibTorch's own log2.
    add_contests(contests, "log2(x * y + 1) * 0.3 - y",
                 [](const auto& x, const auto& y) { return log2(x * y + 1) * 0.3 - y; });
    return contests;
}

}  // namespace feedscope::bench
