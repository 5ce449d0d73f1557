#pragma once
#include <cstdint>
#include <vector>

#include "feedscope/resample/axis.h"

namespace feedscope {

// For each output position of an axis, the run of input positions that it reads and their weights, with
// the axis's crops, padding and flips folded in. Its memory is reused from one fill() to the next.
class TapTable {
public:
    struct Run {
        std::int32_t first = 0;
        std::int32_t count = 0;  // 0 for padding, whose `first` is a neighbour's
    };

    // Each position's weights are followed by zeros, up to a multiple of this that holds any run.
    static constexpr std::int32_t kWeightBlock = 8;

    void fill(const Axis& axis);

    std::int32_t size() const noexcept { return static_cast<std::int32_t>(runs_.size()); }
    Run run(std::int32_t position) const noexcept { return runs_[position]; }
    const std::int16_t* weights(std::int32_t position) const noexcept {
        return &weights_[position * stride_];
    }

    std::int32_t longest_run() const noexcept { return longest_run_; }
    // The shortest run that holds all the others.
    Run span() const noexcept { return span_; }

private:
    void fill_position(const Axis& axis, std::int32_t position);

    std::vector<Run> runs_;
    std::vector<std::int16_t> weights_;
    std::int64_t stride_ = 0;
    std::int32_t longest_run_ = 0;
    Run span_;
};

}  // namespace feedscope
