#pragma once
#include <ATen/ops/full.h>
#include <ATen/ops/scalar_tensor.h>

#include <algorithm>
#include <atomic>

#include "feedscope/base/error.h"
#include "feedscope/loader/data_loader.h"
#include "feedscope/selftest/reference_check.h"
#include "feedscope/tensor/tensors.h"

// Data for the loader's tests.
namespace feedscope::test {

class Computed final : public DataSet {
public:
    using Get = std::function<std::vector<at::Tensor>(std::int64_t)>;
    Computed(std::int64_t size, Get get) : size_(size), get_(std::move(get)) {}

    std::int64_t size() const override { return size_; }
    std::vector<at::Tensor> get(std::int64_t index) const override { return get_(index); }

private:
    std::int64_t size_;
    Get get_;
};

inline std::vector<at::Tensor> numbered(std::int64_t index) {
    return {at::full({2, 3}, static_cast<float>(index), at::kFloat), at::scalar_tensor(index, at::kLong)};
}

inline DataLoader::Builder loader_of(std::int64_t size, const Computed::Get& get = numbered) {
    return DataLoader::from_dataset(std::make_shared<Computed>(size, get))
        .device("cpu")
        .batch_size(4)
        .workers(3);
}

// Noise of mixed sizes. Where `damaged`, some samples fail when measured and others when read.
class Pictures final : public SampleReader {
public:
    Pictures(std::int64_t size, bool damaged) : size_(size), damaged_(damaged) {}

    std::int64_t size() const noexcept override { return size_; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return "picture " + std::to_string(index); }
    bool is_damaged(std::int64_t index) const { return damaged_ && index % 7 < 2; }

    Extent extent(std::int64_t index) const override {
        if (damaged_ && index % 7 == 0) throw DataError(origin(index), "bad header");
        return {static_cast<std::int32_t>(9 + index * 7 % 13), static_cast<std::int32_t>(9 + index * 5 % 11)};
    }
    void read(std::int64_t index, SampleBuffer& buffer) const override {
        ++reads;
        buffer.extent = extent(index);
        if (is_damaged(index)) throw DataError(origin(index), "bad pixels");
        const std::int64_t bytes = layout_.bytes_at(buffer.extent);
        Rng rng(index);
        std::generate_n(buffer.reserve(bytes), bytes, [&] { return static_cast<std::byte>(rng.next_u64()); });
    }

    mutable std::atomic<std::int64_t> reads = 0;

private:
    std::int64_t size_;
    bool damaged_;
    SampleLayout layout_{{{"image", {Dtype::UInt8, {3}}, true}, {"tag", {Dtype::Int16, {3}}}}};
};

inline const std::vector<StepSettings> kOnePass{{"random_resized_crop", {{"size", {7}}}},
                                                {"horizontal_flip"}};
inline const std::vector<StepSettings> kTwoPasses{
    {"resize", {{"size", {12}}}}, kOnePass[0], {"normalize", {{"mean", {0.4}}, {"std", {0.2}}}}};

// Reads the source again.
inline bool equals_reference(const Recipe& recipe, const Batch& batch) {
    const std::vector<StridedArray> expected = reference_rows(recipe, batch.keys());
    for (std::size_t field = 0; field < batch.size(); ++field) {
        if (!batch[field].cpu().equal(tensor_over(expected[field]))) return false;
    }
    return true;
}

inline std::vector<Tier> served_in(DataLoader& loader, std::uint64_t epoch) {
    std::vector<Tier> served;
    for (const Batch& batch : loader.epoch(epoch)) {
        for (const PickTrace& pick : batch.trace().picks) served.push_back(pick.served);
    }
    return served;
}

inline std::int64_t count_of(Tier tier, const std::vector<Tier>& served) {
    return std::count(served.begin(), served.end(), tier);
}

inline std::vector<std::int64_t> samples_in(DataLoader& loader, std::uint64_t epoch,
                                            std::int64_t first_step = 0) {
    std::vector<std::int64_t> samples;
    for (const Batch& batch : loader.epoch(epoch, first_step)) {
        for (const PickKey& key : batch.keys()) samples.push_back(key.sample);
    }
    return samples;
}

// For tests that count reads.
inline const GuardSettings kNoSecondReads{.purity = false};

}  // namespace feedscope::test
