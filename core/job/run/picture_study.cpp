#include "feedscope/run/picture_study.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "feedscope/augment/kernels/cpu_kernels.h"
#include "feedscope/base/error.h"
#include "feedscope/base/sleep.h"
#include "feedscope/base/thread_time.h"
#include "feedscope/source/decode_picture.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostSizesNoted = 2048;
constexpr int kMostSpecimens = 8;
// Beyond the last, no decoder saves anything more.
constexpr std::array kShrinksTimed{1, 2, 3, 4, 6, 8, 12, 16};
// The study takes this much CPU time, or one picture's if that is more, and then a hundredth of a core.
constexpr Nanoseconds kStudyAllowance = 100'000'000;
constexpr Nanoseconds kRestPerStudying = 100;

// In a run, neither a row nor the picture that it is made from is in the processor's caches.
void evict_from_caches([[maybe_unused]] std::span<const std::byte> bytes) {
#if defined(__x86_64__)
    constexpr std::size_t kLine = 64;
    constexpr std::size_t kLargestCache = 32 * kMiB;
    for (std::size_t at = 0; at < bytes.size() && bytes.size() <= kLargestCache; at += kLine)
        __builtin_ia32_clflush(&bytes[at]);
    __builtin_ia32_mfence();
#endif
}

// Where one go is quick, it is mostly the growing of buffers.
template <class Work>
Nanoseconds cpu_time_of(Work work, std::initializer_list<std::span<const std::byte>> cold = {}) {
    constexpr Nanoseconds kQuick = 3'000'000;
    const auto once = [&] {
        std::ranges::for_each(cold, evict_from_caches);
        const Nanoseconds start = thread_cpu_time();
        work();
        return std::max<Nanoseconds>(thread_cpu_time() - start, 1);
    };
    const Nanoseconds first = once();
    return first < kQuick ? std::min(first, once()) : first;
}

// Decoding a crop takes time for its area, and for all rows down to its last. This key's are about the mean.
// Empty if the transforms cannot take such a picture.
std::optional<PickKey> typical_key(const Chain& chain, Extent extent) {
    constexpr int kKeys = 64;
    std::array<double, kKeys> areas{};
    std::array<double, kKeys> depths{};
    double area = 0;
    double depth = 0;
    std::vector<Pass> passes;
    try {
        for (int sample = 0; sample < kKeys; ++sample) {
            const auto [top, left, size] = chain.reach({sample}, extent, passes);
            area += (areas[sample] = 1.0 * size.height / extent.height * size.width / extent.width) / kKeys;
            depth += (depths[sample] = 1.0 * (top + size.height) / extent.height) / kKeys;
        }
    } catch (const ConfigError&) {
        return std::nullopt;
    }
    for (int sample = 0; sample < kKeys; ++sample)
        areas[sample] = std::abs(areas[sample] - area) + std::abs(depths[sample] - depth);
    return PickKey{std::ranges::min_element(areas) - areas.begin()};
}

// Empty if it was stopped.
std::vector<PictureTiming> timings_of(std::int64_t sample, std::span<const std::byte> file, Extent unshrunk,
                                      const Recipe::Output& output, const std::stop_token& stop) {
    const std::int32_t shorter = std::min(unshrunk.height, unshrunk.width);
    const std::string origin;
    SampleBuffer buffer;
    buffer.reserve(std::int64_t{3} * unshrunk.height * unshrunk.width);
    buffer.decoded.resize(buffer.bytes.size() * 5 / 4);
    buffer.is_known_sound = true;
    std::vector<Pass> passes;
    KernelScratch scratch;
    std::vector<std::byte> row;
    std::vector<PictureTiming> timings;
    for (const std::int32_t shrink : kShrinksTimed) {
        if (shrink > shorter || stop.stop_requested()) break;
        const auto decode = [&] {
            if (!stop.stop_requested()) decode_picture(file, origin, shorter / shrink, buffer);
        };
        const Extent extent = with_short_side(unshrunk, shorter / shrink);
        PictureTiming& timing =
            timings.emplace_back(PictureTiming{sample, shrink, std::int64_t{extent.height} * extent.width});
        // A decoder can only halve, and a row takes as long whatever the buffer holds.
        const bool decodes = std::has_single_bit(static_cast<std::uint32_t>(shrink));
        buffer.wanted = nullptr;
        if (decodes) timing.whole = timing.crop = cpu_time_of(decode);
        const std::optional<PickKey> key =
            output.is_plain() ? std::nullopt : typical_key(output.chain, extent);
        if (!key) continue;
        row.resize(output.row_at(extent).bytes());
        timing.row = cpu_time_of(
            [&] {
                output.plan(*key, extent, passes);
                run_passes(passes, buffer.bytes.data(), row.data(), scratch);
            },
            {std::span(buffer.bytes).first(3 * timing.pixels), row});
        const Window window = output.chain.reach(*key, extent, passes);
        if (!decodes || window.size == extent) continue;
        buffer.wanted = [window](std::size_t, Extent) { return window; };
        timing.crop = std::min(cpu_time_of(decode), timing.whole);
    }
    return stop.stop_requested() ? std::vector<PictureTiming>() : timings;
}

}  // namespace

std::shared_ptr<PictureStudy> PictureStudy::attach_to(LoaderParts& parts) {
    auto study = std::make_shared<PictureStudy>(parts);
    parts.on_picture = std::bind_front(&PictureStudy::note, study);
    return study;
}

PictureStudy::PictureStudy(const LoaderParts& parts)
    : first_to_time_(
          std::min(parts.settings.loader.batch_size, parts.reader ? parts.reader->likely_size() / 2 : 0)) {}

void PictureStudy::begin(const Recipe& recipe) {
    if (!recipe.layout().varies_in_size() || thread_.joinable()) return;
    thread_ = std::jthread([this, output = recipe.outputs()[recipe.main_field()]](
                               const std::stop_token& stop) { time_specimens(output, stop); });
}

PictureRecords PictureStudy::take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(news_, {});
}

void PictureStudy::note(std::int64_t sample, std::span<const std::byte> file, Extent extent) {
    if (!wants_sizes_.load(std::memory_order_relaxed) && !wants_specimen_.load(std::memory_order_relaxed))
        return;
    const std::lock_guard lock(mutex_);
    if (wants_sizes_) news_.sizes.push_back({sample, extent.height, extent.width, std::ssize(file)});
    wants_sizes_ = ++seen_ < kMostSizesNoted;
    if (seen_ <= first_to_time_ || !wants_specimen_.exchange(false)) return;
    specimen_ = {sample, {file.begin(), file.end()}, extent};
    has_specimen_.notify_one();
}

void PictureStudy::time_specimens(const Recipe::Output& output, const std::stop_token& stop) {
    for (int count = 1;; ++count) {
        std::unique_lock lock(mutex_);
        if (!has_specimen_.wait(lock, stop, [&] { return specimen_.has_value(); })) return;
        const Specimen specimen = *std::exchange(specimen_, std::nullopt);
        lock.unlock();
        const Nanoseconds start = thread_cpu_time();
        try {
            const std::vector timings =
                timings_of(specimen.sample, specimen.file, specimen.extent, output, stop);
            const std::lock_guard adding(mutex_);
            news_.timings.insert(news_.timings.end(), timings.begin(), timings.end());
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
            // Its damage, or the lack of memory, is for the workers to report.
        }
        const Nanoseconds spent = thread_cpu_time();
        const Nanoseconds rest = spent < kStudyAllowance ? 0 : kRestPerStudying * (spent - start);
        if (count == kMostSpecimens ||
            !sleep_unless_stopped(stop, std::chrono::milliseconds(rest / 1'000'000)))
            return;
        wants_specimen_ = true;
    }
}

}  // namespace feedscope
