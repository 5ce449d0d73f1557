#include "feedscope/guard/screening.h"

#include <algorithm>

#include "feedscope/base/bytes.h"
#include "feedscope/base/error.h"
#include "feedscope/device/array_copies.h"

namespace feedscope {

// A scan is given a Dtype's number as its Element.
static_assert(static_cast<int>(Dtype::Float32) == static_cast<int>(ScanRow::Element::Float32) &&
              static_cast<int>(Dtype::BFloat16) == static_cast<int>(ScanRow::Element::BFloat16) &&
              static_cast<int>(Dtype::UInt32) == static_cast<int>(ScanRow::Element::UInt32));

namespace {

bool shows_something(const ScanRow& scan) {
    return scan.has_bad || (scan.is_mask && !scan.has_counted);
}

}  // namespace

ScanRow scan_of(const StridedArray& array, std::int64_t classes, bool is_mask) {
    const Dtype dtype = array.type.dtype == Dtype::Bool ? Dtype::UInt8 : array.type.dtype;
    return {array.memory.get(), array.spanned_bytes() / size_of(dtype), static_cast<ScanRow::Element>(dtype),
            is_mask, classes};
}

Screening::Screening(const StridedArray& rows, Device& device, std::int64_t classes, bool is_mask) {
    if (rows.type.bytes() == 0) return;
    // What lies in a gap could be taken for a label that counts.
    is_suspect_ = is_mask && rows.row(0).has_gaps();
    std::vector<ScanRow> scans(is_mask ? rows.row_count() : 1,
                               scan_of(is_mask ? rows.row(0) : rows, classes, is_mask));
    const std::int64_t row_bytes = rows.all_strides().front() * size_of(rows.type.dtype);
    for (std::int64_t row = 0; ScanRow & scan : scans) scan.values += row++ * row_bytes;
    if (!rows.card) {
        std::ranges::for_each(scans, scan_on_host);
        is_suspect_ |= std::ranges::any_of(scans, shows_something);
        return;
    }

    const std::span bytes = std::as_bytes(std::span(scans));
    try {
        StridedArray asked{{Dtype::UInt8, {std::ssize(bytes)}}, device.allocate_staging(std::ssize(bytes))};
        copy_bytes(bytes, asked.memory.get());
        const StridedArray table = copy_on_device(asked, device);
        asked_ = std::move(asked);
        device.scan(reinterpret_cast<ScanRow*>(table.memory.get()), std::ssize(scans), scans.front().count);
        results_ = on_its_way_to_host(table, device);
    } catch (const OutOfDeviceMemory&) {
        // The close check needs none.
        is_suspect_ = true;
    }
}

bool Screening::is_suspect() const {
    if (is_suspect_ || !results_.memory) return is_suspect_;
    return std::ranges::any_of(std::span(reinterpret_cast<const ScanRow*>(results_.memory.get()),
                                         results_.type.bytes() / sizeof(ScanRow)),
                               shows_something);
}

}  // namespace feedscope
