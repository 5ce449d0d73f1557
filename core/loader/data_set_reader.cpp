#include "feedscope/loader/data_set_reader.h"

#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/guard/divergence_guard.h"
#include "feedscope/guard/guard_error.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

using Types = std::vector<ArrayType>;

Types types_of(const std::vector<at::Tensor>& tensors) {
    Types types(tensors.size());
    std::transform(tensors.begin(), tensors.end(), types.begin(), type_of);
    return types;
}

std::string listed(const Types& types) {
    std::vector<std::string> names;
    for (const ArrayType& type : types) names.push_back(type.to_string());
    return fmt::format("({})", fmt::join(names, ", "));
}

Types row_types(const std::vector<at::Tensor>& batch, std::int64_t rows) {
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

// What the two kinds of dataset share: the layout, and the bulk path through get_batch().
class TensorReader : public SampleReader {
public:
    explicit TensorReader(std::shared_ptr<const BatchDataSet> batches)
        : batches_(std::move(batches)), size_(batches_->size()) {
        if (size_ <= 0) throw ConfigError("the dataset is empty");
    }

    std::int64_t size() const noexcept override { return size_; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return fmt::format("dataset[{}]", index); }

    void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                   SampleBuffer& /*scratch*/) const override {
        const c10::NoGradGuard no_gradients;
        const std::vector<at::Tensor> tensors = batches_->get_batch(indices);
        require_layout(row_types(tensors, std::ssize(indices)), indices.front());
        copy_rows(tensors, std::ssize(indices), samples);
    }

protected:
    const BatchDataSet& batches() const noexcept { return *batches_; }
    const Types& types() const noexcept { return types_; }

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

    // The gaps between fields are zeroed, so that equal samples have one content id.
    void copy_rows(const std::vector<at::Tensor>& tensors, std::int64_t rows, std::byte* samples) const {
        const std::int64_t stride = layout_.bytes_at({});
        for (std::size_t field = 0; field < tensors.size(); ++field) {
            const at::Tensor dense = tensors[field].cpu().contiguous();
            const std::int64_t bytes = types_[field].bytes();
            for (std::int64_t row = 0; row < rows; ++row) {
                std::byte* const sample = samples + row * stride;
                std::fill(
                    std::copy_n(bytes_of(dense) + row * bytes, bytes, sample + layout_.offset_of(field, {})),
                    sample + layout_.offset_of(field + 1, {}), std::byte{});
            }
        }
    }

    std::byte* start_sample(SampleBuffer& buffer) const {
        buffer.extent = {};
        buffer.decode_time = 0;
        return buffer.reserve(layout_.bytes_at({}));
    }

private:
    std::shared_ptr<const BatchDataSet> batches_;
    std::int64_t size_;
    Types types_;
    SampleLayout layout_;
};

class DataSetReader final : public TensorReader {
public:
    DataSetReader(std::shared_ptr<const DataSet> data, const std::vector<std::string>& names)
        : TensorReader(batch_dataset_from(data)), data_(std::move(data)) {
        set_layout(types_of(data_->get(0)), names);
    }

    SourceIdentity identity() const override { return data_->identity(); }
    std::string origin(std::int64_t index) const override { return data_->origin(index); }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        const c10::NoGradGuard no_gradients;
        const std::vector<at::Tensor> tensors = data_->get(index);
        if (const Types found = types_of(tensors); found != types()) {
            // A dataset that crops at random shows here, before its values can be compared.
            require_same_again(index, found);
            require_same_again(0, types());
            require_layout(found, index);
        }
        copy_rows(tensors, 1, start_sample(buffer));
    }

private:
    void require_same_again(std::int64_t index, const Types& before) const {
        const std::vector<at::Tensor> again = data_->get(index);
        if (types_of(again) == before) return;
        Violation violation = impurity(fmt::format("{} against {}", listed(before), listed(types_of(again))));
        violation.key = PickKey{index};
        violation.origin = origin(index);
        if (!again.empty()) violation.evidence = to_block(again.front());
        throw GuardError(std::move(violation));
    }

    std::shared_ptr<const DataSet> data_;
};

class BatchDataSetReader final : public TensorReader {
public:
    BatchDataSetReader(std::shared_ptr<const BatchDataSet> data, const std::vector<std::string>& names)
        : TensorReader(std::move(data)) {
        set_layout(row_types(batches().get_batch(std::vector<std::int64_t>{0}), 1), names);
    }

    bool reads_by_batch() const noexcept override { return true; }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        read_many({&index, 1}, start_sample(buffer), buffer);
    }
};

}  // namespace

std::shared_ptr<const SampleReader> reader_of(std::shared_ptr<const DataSet> data,
                                              const std::vector<std::string>& names) {
    return std::make_shared<DataSetReader>(std::move(data), names);
}

std::shared_ptr<const SampleReader> reader_of(std::shared_ptr<const BatchDataSet> data,
                                              const std::vector<std::string>& names) {
    if (std::shared_ptr<const DataSet> samples = dataset_behind(*data))
        return reader_of(std::move(samples), names);
    return std::make_shared<BatchDataSetReader>(std::move(data), names);
}

}  // namespace feedscope
