#include "feedscope/source/row_reader.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

namespace feedscope {
namespace {

template <class Label>
std::int64_t largest_of(const std::byte* labels, std::size_t count) {
    const auto* first = reinterpret_cast<const Label*>(labels);
    return *std::max_element(first, first + count);
}

// Null unless the dtype is an integer.
auto largest_finder(Dtype dtype) -> decltype(&largest_of<int>) {
    switch (dtype) {
        case Dtype::Int8: return largest_of<std::int8_t>;
        case Dtype::Int16: return largest_of<std::int16_t>;
        case Dtype::Int32: return largest_of<std::int32_t>;
        case Dtype::Int64: return largest_of<std::int64_t>;
        case Dtype::UInt8: return largest_of<std::uint8_t>;
        case Dtype::UInt16: return largest_of<std::uint16_t>;
        case Dtype::UInt32: return largest_of<std::uint32_t>;
        default: return nullptr;
    }
}

}  // namespace

RowReader::RowReader(SampleLayout layout) : layout_(std::move(layout)) {
    for (std::size_t field = 0; field <= layout_.fields.size(); ++field)
        offsets_.push_back(layout_.offset_of(field, {}));
}

void RowReader::read(std::int64_t index, SampleBuffer& buffer) const {
    read_many({&index, 1}, buffer.reserve(sample_bytes()), buffer);
    buffer.extent = {};
    buffer.decode_time = 0;
}

void RowReader::tidy(std::byte* sample) const noexcept {
    for (std::size_t field = 0; field < layout_.fields.size(); ++field) {
        const ArrayType& type = layout_.fields[field].type;
        std::byte* const start = sample + offsets_[field];
        std::byte* const end = start + type.bytes();
        if (type.dtype == Dtype::Bool)
            std::transform(start, end, start, [](std::byte flag) { return std::min(flag, std::byte{1}); });
        std::fill(end, sample + offsets_[field + 1], std::byte{0});
    }
}

std::int64_t RowReader::class_count() const noexcept {
    std::call_once(counted_, [this] {
        try {
            classes_ = count_classes();
        } catch (const std::exception&) {
            // Reading the samples will say what is wrong with them.
            classes_ = 0;
        }
    });
    return classes_;
}

std::int64_t RowReader::count_classes() const {
    const std::optional<std::size_t> field = layout_.find("label");
    if (!field) return 0;
    const ArrayType& type = layout_.fields[*field].type;
    const auto largest_in = largest_finder(type.dtype);
    if (largest_in == nullptr || !type.shape.is_scalar()) return 0;

    constexpr std::int64_t kAtOnce = 8192;
    std::vector<std::int64_t> indices;
    std::vector<std::byte> labels(kAtOnce * type.bytes());
    std::int64_t largest = -1;
    for (std::int64_t first = 0; first < size(); first += kAtOnce) {
        indices.resize(std::min(kAtOnce, size() - first));
        std::iota(indices.begin(), indices.end(), first);
        read_labels(*field, indices, labels.data());
        largest = std::max(largest, largest_in(labels.data(), indices.size()));
    }
    return std::min(largest, std::numeric_limits<std::int64_t>::max() - 1) + 1;
}

}  // namespace feedscope
