#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/base/thread_time.h"
#include "feedscope/pick/rng.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace {

constexpr std::int64_t kLargestSample = kGiB;

// Counts CPU time, so that workers who share a core slow each other down as real decoders do.
void compute_for(Nanoseconds duration) {
    constexpr Nanoseconds kSpin = 10'000;  // asking for CPU time is a system call; now() is not
    const Nanoseconds end = thread_cpu_time() + duration;
    for (Nanoseconds left = duration; left > 0; left = end - thread_cpu_time()) {
        for (const Nanoseconds until = now() + std::min(left, kSpin); now() < until;) {
        }
    }
}

// Each element is its class's mean, in ±1, plus the sample's own noise, also in ±1.
class SyntheticSource final : public SampleReader {
public:
    explicit SyntheticSource(const SourceSettings& settings)
        : layout_{{{"data", {Dtype::Float32, Shape(settings.shape)}}, label_field()}},
          samples_(settings.samples),
          classes_(settings.classes.value_or(10)),
          read_time_(static_cast<Nanoseconds>(settings.read_ms * 1e6)),
          decode_time_(static_cast<Nanoseconds>(settings.decode_ms * 1e6)),
          nan_at_(settings.nan_at),
          impure_(settings.impure) {
        const ArrayType& type = layout_.fields.front().type;
        if (type.bytes() == 0 || type.bytes() > kLargestSample) {
            throw ConfigError(
                fmt::format("source.shape: expected a sample of 4 B to {}, found {}, which is {}",
                            format_bytes(kLargestSample), type.to_string(), format_bytes(type.bytes())));
        }
        if (samples_ < 1 || classes_ < 1)
            throw ConfigError("source.samples and source.classes must be at least 1");
        for (const std::int64_t sample : nan_at_) {
            if (sample >= 0 && sample < samples_) continue;
            throw ConfigError(fmt::format("source.nan_at: expected sample numbers from 0 to {}, found {}",
                                          samples_ - 1, sample));
        }
        std::sort(nan_at_.begin(), nan_at_.end());
    }

    std::int64_t size() const noexcept override { return samples_; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::int64_t class_count() const noexcept override { return classes_; }
    std::string origin(std::int64_t index) const override { return fmt::format("synthetic[{}]", index); }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        if (read_time_ > 0) std::this_thread::sleep_for(std::chrono::nanoseconds(read_time_));
        buffer.extent = {};
        buffer.decode_time = 0;
        if (decode_time_ > 0) {
            const Nanoseconds start = now();
            compute_for(decode_time_);
            buffer.decode_time = now() - start;
        }
        generate(index, buffer.reserve(layout_.bytes_at({})));
    }

    SourceIdentity identity() const override {
        return {"synthetic",
                fmt::format("{} classes, NaN at {}, impure {}", classes_, fmt::join(nan_at_, " "), impure_)};
    }

private:
    void generate(std::int64_t index, std::byte* sample) const {
        const ArrayType& type = layout_.fields.front().type;
        const std::int64_t count = type.shape.element_count();
        Rng noise(index);
        const std::uint64_t label = noise.below(classes_);
        Rng means(~label);
        auto* data = reinterpret_cast<float*>(sample);
        for (std::int64_t i = 0; i < count; ++i) data[i] = 2 * (means.f32() + noise.f32() - 1);
        // As a dataset that augments does: from a generator that has nothing to do with the index.
        if (impure_) data[noise.below(count)] += Rng(++impure_reads_).f32();
        if (std::binary_search(nan_at_.begin(), nan_at_.end(), index)) {
            data[noise.below(count)] = std::numeric_limits<float>::quiet_NaN();
        }
        write_label(end_field(sample, type.bytes()), static_cast<std::int64_t>(label));
    }

    SampleLayout layout_;
    std::int64_t samples_;
    std::int64_t classes_;
    Nanoseconds read_time_;
    Nanoseconds decode_time_;
    std::vector<std::int64_t> nan_at_;
    bool impure_;
    mutable std::atomic<std::uint64_t> impure_reads_ = 0;
};

std::shared_ptr<SampleReader> open_synthetic(Reading& reading) {
    const SourceSettings& settings = reading.settings;
    return std::make_shared<SyntheticSource>(settings);
}

}  // namespace

const SourceFormat kSyntheticFormat{"synthetic", "generated rows", nullptr, open_synthetic};

}  // namespace feedscope
