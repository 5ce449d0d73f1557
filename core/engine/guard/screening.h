#pragma once
#include "feedscope/block/strided_array.h"
#include "feedscope/device/device.h"
#include "feedscope/device/scan_share.h"

namespace feedscope {

// Of all that the array spans.
ScanRow scan_of(const StridedArray& array, std::int64_t classes = 0, bool is_mask = false);

// One cheap pass over a field where it lies, so that a GPU need not be waited for. A close check on the host
// follows only if this saw something.
class Screening {
public:
    // Floats are held to be finite, and whole numbers to be labels as in a ScanRow.
    Screening(const StridedArray& rows, Device& device, std::int64_t classes = 0, bool is_mask = false);

    // For rows on a card, ask once an event marked later on the compute stream is done.
    bool is_suspect() const;

private:
    bool is_suspect_ = false;
    // The ScanRows as they go and as they come back. Releasing the latter waits for both copies.
    StridedArray asked_;
    StridedArray results_;
};

}  // namespace feedscope
