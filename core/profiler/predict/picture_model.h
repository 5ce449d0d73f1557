#pragma once
#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "feedscope/block/sample_layout.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/trace/picture_records.h"

namespace feedscope {

// How a run's pictures, and the work on them, change with source.short_side. A side of 0 shrinks none.
class PictureModel {
public:
    PictureModel() = default;
    explicit PictureModel(PictureRecords records);

    const std::vector<PictureSize>& sizes() const noexcept { return sizes_; }
    // What follows needs this.
    bool is_timed() const noexcept {
        return !sizes_.empty() && std::ranges::min(whole_) > 0 && std::ranges::min(crop_) > 0;
    }

    // Only ratios of its times mean anything.
    struct Work {
        double pixels = 0;
        double whole = 0;  // decoding all of a picture
        double crop = 0;   // decoding what a row takes of it
        double row = 0;    // 0 without transforms
    };
    Work work_on(const PictureSize& picture, std::int64_t side) const;
    Work mean_work(std::int64_t side) const;

private:
    static constexpr std::size_t kShrinks = 5;
    struct RowTime {
        double pixels = 0;
        double time = 0;
    };

    double row_time(double pixels) const;

    std::vector<PictureSize> sizes_;
    // For each of a picture's own pixels, by how often its sides are halved.
    std::array<double, kShrinks> whole_{};
    std::array<double, kShrinks> crop_{};
    std::vector<RowTime> rows_;  // by pixels
};

Extent extent_at(const PictureSize& picture, std::int64_t side);

}  // namespace feedscope
