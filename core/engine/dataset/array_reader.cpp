#include "feedscope/dataset/array_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "feedscope/base/error.h"
#include "feedscope/guard/divergence_guard.h"
#include "feedscope/guard/guard_error.h"

namespace feedscope {
namespace {

using Types = std::vector<ArrayType>;

Types types_of(const std::vector<StridedArray>& tensors) {
    Types types(tensors.size());
    std::ranges::transform(tensors, types.begin(), &StridedArray::type);
    return types;
}

std::string listed(const Types& types) {
    std::vector<std::string> names;
    for (const ArrayType& type : types) names.push_back(type.to_string());
    return fmt::format("({})", fmt::join(names, ", "));
}

Types row_types(const std::vector<StridedArray>& batch, std::int64_t rows) {
    Types types = types_of(batch);
    for (std::size_t position = 0; position < types.size(); ++position) {
        Shape& shape = types[position].shape;
        if (shape.is_scalar() || shape[0] != rows) {
            throw LayoutError(
                fmt::format("expected {} from get_batch, one for each index, but tensor {} is {}",
                            format_counted(rows, "row"), position, types[position].to_string()));
        }
        shape = Shape(std::vector(shape.dims().begin() + 1, shape.dims().end()));
    }
    return types;
}

class ArrayReader final : public SampleReader {
public:
    ArrayReader(std::shared_ptr<const ArrayData> data, const std::vector<std::string>& names)
        : data_(std::move(data)), size_(data_->size()) {
        if (size_ <= 0) throw ConfigError("the dataset is empty");
        const std::vector<StridedArray> first = data_->sample(0);
        set_layout(reads_by_batch() ? row_types(first, 1) : types_of(first), names);
    }

    std::int64_t size() const noexcept override { return size_; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    bool reads_by_batch() const noexcept override { return data_->reads_by_batch(); }
    SourceIdentity identity() const override { return data_->identity(); }
    std::string origin(std::int64_t index) const override { return data_->origin(index); }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        buffer.extent = {};
        buffer.decode_time = 0;
        read_many({&index, 1}, buffer.reserve(layout_.bytes_at({})), buffer);
    }

    void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                   SampleBuffer& /*scratch*/) const override {
        const std::int64_t stride = layout_.bytes_at({});
        if (!reads_by_batch()) {
            for (const std::int64_t index : indices)
                copy_sample(checked_sample(index), std::exchange(samples, samples + stride));
            return;
        }
        std::vector<StridedArray> fields = data_->get(indices);
        require_layout(row_types(fields, std::ssize(indices)), indices.front());
        std::ranges::transform(fields, fields.begin(), row_major);
        for (std::int64_t row = 0; row < std::ssize(indices); ++row) {
            for (std::size_t field = 0; field < fields.size(); ++field) {
                const std::int64_t bytes = types_[field].bytes();
                std::copy_n(fields[field].memory.get() + row * bytes, bytes,
                            start_field(field, samples + row * stride));
            }
        }
    }

private:
    void set_layout(const Types& types, const std::vector<std::string>& names) {
        types_ = types;
        if (types.empty()) throw ConfigError("sample 0 has no tensors");
        if (!names.empty() && names.size() != types.size()) {
            throw ConfigError(fmt::format("expected {}, one for each tensor of a sample, found {}",
                                          format_counted(std::ssize(types), "name"), names.size()));
        }
        for (std::size_t i = 0; i < types.size(); ++i) {
            const std::string name = names.empty() ? std::to_string(i) : names[i];
            if (layout_.find(name)) throw ConfigError(fmt::format("the name \"{}\" is given twice", name));
            layout_.fields.push_back({name, types[i]});
        }
    }

    void require_layout(const Types& found, std::int64_t sample) const {
        if (found.size() != types_.size()) {
            throw LayoutError(fmt::format("sample {} has {}, but sample 0 has {}", sample,
                                          format_counted(std::ssize(found), "tensor"), types_.size()));
        }
        for (std::size_t i = 0; i < found.size(); ++i) {
            if (found[i] == types_[i]) continue;
            const bool mixes_modes = found[i].shape.rank() == 3 && types_[i].shape.rank() == 3 &&
                                     found[i].shape[0] != types_[i].shape[0] &&
                                     std::max(found[i].shape[0], types_[i].shape[0]) <= 4;
            throw LayoutError(
                fmt::format("field {} is {} in sample {}, but {} in sample 0{}", layout_.fields[i].name,
                            found[i].to_string(), sample, types_[i].to_string(),
                            mixes_modes ? R"(; call convert("RGB") on each picture in the dataset)" : ""));
        }
    }

    std::vector<StridedArray> checked_sample(std::int64_t index) const {
        std::vector<StridedArray> fields = data_->sample(index);
        if (!std::ranges::equal(fields, types_, {}, &StridedArray::type)) {
            // A dataset that crops at random shows here, before its values can be compared.
            require_same_again(index, types_of(fields));
            require_same_again(0, types_);
            require_layout(types_of(fields), index);
        }
        return fields;
    }

    void require_same_again(std::int64_t index, const Types& before) const {
        const std::vector<StridedArray> again = data_->sample(index);
        if (types_of(again) == before) return;
        Violation violation = impurity(fmt::format("{} against {}", listed(before), listed(types_of(again))));
        violation.key = PickKey{index};
        violation.origin = origin(index);
        if (!again.empty()) violation.evidence = to_block(again.front());
        throw GuardError(std::move(violation));
    }

    void copy_sample(const std::vector<StridedArray>& fields, std::byte* sample) const {
        for (std::size_t field = 0; field < fields.size(); ++field)
            copy_elements(fields[field], start_field(field, sample));
    }

    // The gap after a field is zeroed, so that equal samples have one content id.
    std::byte* start_field(std::size_t field, std::byte* sample) const {
        std::byte* const start = sample + layout_.offset_of(field, {});
        std::fill(start + types_[field].bytes(), sample + layout_.offset_of(field + 1, {}), std::byte{});
        return start;
    }

    std::shared_ptr<const ArrayData> data_;
    std::int64_t size_;
    Types types_;
    SampleLayout layout_;
};

}  // namespace

std::shared_ptr<const SampleReader> reader_of(std::shared_ptr<const ArrayData> data,
                                              const std::vector<std::string>& names) {
    return std::make_shared<ArrayReader>(std::move(data), names);
}

}  // namespace feedscope
