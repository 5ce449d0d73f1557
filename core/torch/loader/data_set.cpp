#include "feedscope/loader/data_set.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/tensor/tensor_stacker.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

class StackedDataSet final : public BatchDataSet {
public:
    explicit StackedDataSet(std::shared_ptr<const DataSet> data) : data_(std::move(data)) {}

    const std::shared_ptr<const DataSet>& data() const noexcept { return data_; }
    std::int64_t size() const override { return data_->size(); }

    std::vector<at::Tensor> get_batch(std::span<const std::int64_t> indices) const override {
        std::vector<std::vector<at::Tensor>> by_position;
        for (std::size_t row = 0; row < indices.size(); ++row) {
            std::vector<at::Tensor> sample = data_->get(indices[row]);
            if (row == 0) by_position.resize(sample.size());
            if (sample.size() != by_position.size()) {
                throw LayoutError(fmt::format("sample {} has {}, but sample {} has {}", indices[row],
                                              format_counted(std::ssize(sample), "tensor"), indices[0],
                                              by_position.size()));
            }
            for (std::size_t position = 0; position < sample.size(); ++position) {
                const at::Tensor& tensor = by_position[position].emplace_back(std::move(sample[position]));
                const at::Tensor& first = by_position[position].front();
                if (tensor.sizes() == first.sizes() && tensor.scalar_type() == first.scalar_type()) continue;
                throw LayoutError(fmt::format("tensor {} is {} in sample {}, but {} in sample {}", position,
                                              type_of(tensor).to_string(), indices[row],
                                              type_of(first).to_string(), indices[0]));
            }
        }
        std::vector<at::Tensor> stacked;
        stacked.reserve(by_position.size());
        for (const std::vector<at::Tensor>& rows : by_position)
            stacked.push_back(TensorStacker().stack(rows));
        return stacked;
    }

private:
    std::shared_ptr<const DataSet> data_;
};

}  // namespace

std::shared_ptr<const BatchDataSet> batch_dataset_from(std::shared_ptr<const DataSet> data) {
    return std::make_shared<StackedDataSet>(std::move(data));
}

std::shared_ptr<const DataSet> dataset_behind(const BatchDataSet& data) {
    const auto* const stacked = dynamic_cast<const StackedDataSet*>(&data);
    return stacked != nullptr ? stacked->data() : nullptr;
}

}  // namespace feedscope
