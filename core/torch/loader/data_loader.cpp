#include "feedscope/loader/data_loader.h"

#include "feedscope/dataset/array_reader.h"
#include "feedscope/loader/adapters.h"
#include "feedscope/tensor/torch_framework.h"

namespace feedscope {

DataLoader::Builder DataLoader::from_dataset(std::shared_ptr<const DataSet> data) {
    return Builder({}, array_data_of(std::move(data)));
}

DataLoader::Builder DataLoader::from_batch_dataset(std::shared_ptr<const BatchDataSet> data) {
    return Builder({}, array_data_of(std::move(data)));
}

DataLoader::Builder DataLoader::from_reader(std::shared_ptr<const SampleReader> reader) {
    return Builder({std::move(reader)});
}

DataLoader::Builder DataLoader::from_pipeline(const Pipeline& pipeline) {
    return Builder(LoaderParts::of(pipeline));
}

DataLoader::Builder::Builder(LoaderParts parts, std::shared_ptr<const ArrayData> data)
    : parts_(std::move(parts)), data_(std::move(data)) {
    parts_.framework = torch_framework();
}

DataLoader::Builder& DataLoader::Builder::transform(const Transform& transform) {
    return set(parts_.transform, array_transform_of(transform));
}

LoaderParts DataLoader::Builder::parts() const {
    LoaderParts parts = parts_;
    if (data_) parts.reader = reader_of(data_, names_);
    return parts;
}

Batch DataLoader::Builder::example(const Recipe& recipe) const {
    return batch_of(parts_.example(recipe));
}

DataLoader::Epoch DataLoader::epoch(std::uint64_t epoch, std::int64_t first_step) {
    return {*this, epoch, first_step};
}

std::optional<Batch> DataLoader::Epoch::next() {
    std::optional<ArrayBatch> batch = arrays_.next();
    return batch ? std::optional(batch_of(std::move(*batch))) : std::nullopt;
}

DataLoader::Epoch::Iterator& DataLoader::Epoch::Iterator::operator++() {
    // Released first, so that its memory can serve the batch that is requested next.
    epoch_->current_ = {};
    if (std::optional<Batch> batch = epoch_->next()) {
        epoch_->current_ = std::move(*batch);
    } else {
        epoch_ = nullptr;
    }
    return *this;
}

}  // namespace feedscope
