#include "feedscope/prefetch/data_size.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/residency/planner.h"

namespace feedscope {

std::vector<std::int64_t> DataSize::first_picks(std::int64_t most) const {
    std::vector<std::int64_t> samples;
    for (std::int64_t step = 0; std::ssize(samples) < most && schedule_.has_step(step); ++step) {
        for (std::int64_t row = 0; row < schedule_.rows_in(step) && std::ssize(samples) < most; ++row)
            samples.push_back(schedule_.key_at(0, std::ssize(samples)).sample);
    }
    return samples;
}

std::vector<std::int64_t> DataSize::samples_to_measure() const {
    constexpr std::int64_t kFetched = 32;
    constexpr std::int64_t kRead = 64;
    if (stored_ != nullptr && stored_->is_remote()) {
        const std::vector<std::int64_t> samples = first_picks(kFetched);
        std::vector<std::int64_t> missing = samples;
        std::erase_if(missing, [&](std::int64_t sample) {
            return cached_ != nullptr && cached_->cache().find(sample) != nullptr;
        });
        stored_->expect(missing);
        return samples;
    }
    const std::int64_t size = recipe_.reader().size();
    std::vector<std::int64_t> samples(std::min(size, kRead));
    for (std::int64_t turn = 0; std::int64_t & sample : samples) sample = turn++ * size / std::ssize(samples);
    return samples;
}

std::int64_t DataSize::decoded_bytes() {
    if (!recipe_.layout().varies_in_size()) return recipe_.sample_bytes();
    if (decoded_bytes_) return *decoded_bytes_;
    const std::vector<std::int64_t> samples = samples_to_measure();
    std::int64_t bytes = 0;
    bool all_equal = true;
    for (const std::int64_t sample : samples) {
        std::int64_t own = 0;
        try {
            own = recipe_.layout().bytes_at(recipe_.reader().extent(sample));
        } catch (const DataError&) {
            own = recipe_.sample_bytes();  // it is reported when its turn comes
        }
        bytes += own;
        all_equal &= own == recipe_.sample_bytes();
    }
    return decoded_bytes_.emplace((all_equal ? bytes : bytes + bytes / 16) / std::ssize(samples));
}

std::int64_t DataSize::stored_bytes() {
    if (stored_ == nullptr) return decoded_bytes();
    if (stored_bytes_) return *stored_bytes_;
    std::int64_t bytes = 0;
    std::int64_t count = 0;
    for (const std::int64_t sample : samples_to_measure()) {
        try {
            bytes += stored_->size_of(sample);
            ++count;
        } catch (const DataError&) {
            continue;
        }
    }
    return stored_bytes_.emplace(count > 0 ? (bytes + bytes / 16) / count : decoded_bytes());
}

bool DataSize::fits_in(std::int64_t budget) {
    return Planner::capacity(budget, decoded_bytes()) >= schedule_.likely_samples();
}

std::int64_t DataSize::ample_budget() {
    const double margin = is_estimated() ? 2 : 1.1;
    const double bytes =
        margin * static_cast<double>(decoded_bytes() + 8) * static_cast<double>(schedule_.likely_samples());
    return static_cast<std::int64_t>(std::min(bytes, 0x1p60)) + Planner::kSlabBytes;
}

std::string DataSize::to_string() {
    return fmt::format("the data ({}{})", is_estimated() ? "estimated at " : "",
                       format_bytes(decoded_bytes() * schedule_.likely_samples()));
}

}  // namespace feedscope
