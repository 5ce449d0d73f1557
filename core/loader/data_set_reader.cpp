#include "feedscope/loader/data_set_reader.h"

#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

class DataSetReader final : public SampleReader {
public:
    DataSetReader(std::shared_ptr<const DataSet> data, const std::vector<std::string>& names)
        : data_(std::move(data)), size_(data_->size()) {
        if (size_ <= 0) throw ConfigError("the dataset is empty");
        const std::vector<at::Tensor> first = data_->get(0);
        if (first.empty()) throw ConfigError("sample 0 has no tensors");
        if (!names.empty() && names.size() != first.size()) {
            throw ConfigError(fmt::format("expected {}, one for each tensor of a sample, found {}",
                                          format_counted(std::ssize(first), "name"), names.size()));
        }
        for (std::size_t i = 0; i < first.size(); ++i) {
            const std::string name = names.empty() ? std::to_string(i) : names[i];
            if (layout_.find(name)) throw ConfigError(fmt::format("the name \"{}\" is given twice", name));
            layout_.fields.push_back({name, type_of(first[i])});
        }
    }

    std::int64_t size() const noexcept override { return size_; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return fmt::format("dataset[{}]", index); }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        const c10::NoGradGuard no_gradients;
        const std::vector<at::Tensor> tensors = data_->get(index);
        if (tensors.size() != layout_.fields.size()) {
            throw ConfigError(fmt::format("sample {} has {}, but sample 0 has {}", index,
                                          format_counted(std::ssize(tensors), "tensor"),
                                          layout_.fields.size()));
        }
        std::byte* const sample = buffer.reserve(layout_.bytes_at({}));
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            const Field& field = layout_.fields[i];
            if (const ArrayType type = type_of(tensors[i]); type != field.type) {
                throw ConfigError(fmt::format("field {} is {} in sample {}, but {} in sample 0", field.name,
                                              type.to_string(), index, field.type.to_string()));
            }
            const at::Tensor dense = tensors[i].cpu().contiguous();
            std::copy_n(bytes_of(dense), field.type.bytes(), sample + layout_.offset_of(i, {}));
        }
        buffer.extent = {};
        buffer.decode_time = 0;
    }

private:
    std::shared_ptr<const DataSet> data_;
    std::int64_t size_;
    SampleLayout layout_;
};

}  // namespace

std::shared_ptr<const SampleReader> reader_of(std::shared_ptr<const DataSet> data,
                                              const std::vector<std::string>& names) {
    return std::make_shared<DataSetReader>(std::move(data), names);
}

}  // namespace feedscope
