#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <QScopeGuard>
#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <set>

#include "feedscope/augment/chain.h"
#include "feedscope/augment/kernels/copy_share.h"
#include "feedscope/augment/kernels/cpu_kernels.h"
#include "feedscope/augment/kernels/packing_pixels.h"
#include "feedscope/augment/packing.h"
#include "feedscope/augment/pass_reach.h"
#include "feedscope/base/error.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/resample/filter.h"
#include "support/gpu_threads.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Bytes = std::vector<std::byte>;

// Bytes with a page that faults on one side of them, and a pattern that shows stray writes on the other.
class FencedBytes {
public:
    FencedBytes(std::int64_t size, bool fence_after)
        : size_(size),
          room_(round_up(size + 64, page_)),
          mapping_(static_cast<std::byte*>(
              mmap(nullptr, room_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
          data_(mapping_ + page_ + (fence_after ? room_ - size : 0)) {
        mprotect(mapping_ + page_, room_, PROT_READ | PROT_WRITE);
        std::memset(mapping_ + page_, kPattern, room_);
    }
    FencedBytes(const FencedBytes&) = delete;
    FencedBytes& operator=(const FencedBytes&) = delete;
    ~FencedBytes() { munmap(mapping_, room_ + 2 * page_); }

    std::byte* data() const { return data_; }

    // Also that nothing else was written.
    bool holds(const Bytes& expected) const {
        const Bytes untouched(room_ - size_, std::byte{kPattern});
        const std::byte* rest = data_ == mapping_ + page_ ? data_ + size_ : mapping_ + page_;
        return std::ssize(expected) == size_ && std::equal(expected.begin(), expected.end(), data_) &&
               std::memcmp(rest, untouched.data(), untouched.size()) == 0;
    }

private:
    static constexpr int kPattern = 0xA5;

    std::int64_t page_ = sysconf(_SC_PAGESIZE);
    std::int64_t size_;
    std::int64_t room_;
    std::byte* mapping_;
    std::byte* data_;
};

// Favours small numbers, where the edge cases are.
std::int32_t up_to(Rng& rng, int most) {
    return static_cast<std::int32_t>(1 + rng.below(1 + rng.below(most)));
}

StepSettings random_step(Rng& rng, int channels) {
    const auto numbers = [&](std::size_t count, int most, double unit) {
        std::vector<double> values(count);
        for (double& value : values) value = up_to(rng, most) * unit;
        return values;
    };
    const auto per_channel = [&] { return numbers(rng.bernoulli(0.5) ? channels : 1, 9, 0.1); };
    const std::vector<double> size = numbers(1 + rng.below(2), 70, 1);
    const std::vector filter{
        std::array{kBilinear, kBilinear, kBicubic, kEitherSmooth, kNearest, kNearestExact}[rng.below(6)]};
    switch (rng.below(7)) {
        case 0: return {"resize", {{"size", size}, {"interpolation", filter}}};
        case 1: return {"center_crop", {{"size", size}}};
        case 2: return {"random_crop", {{"size", numbers(2, 20, 1)}}};
        case 3: return {"random_crop", {{"size", size}, {"padding", numbers(1U << rng.below(3), 40, 1)}}};
        case 4: return {"random_resized_crop", {{"size", size}, {"interpolation", filter}}};
        case 5: return {"horizontal_flip"};
        default: return {"normalize", {{"mean", per_channel()}, {"std", per_channel()}}};
    }
}

StepSettings random_affine(Rng& rng, int channels) {
    std::vector<double> fill(channels <= 4 && rng.bernoulli(0.5) ? channels : 1);
    for (double& value : fill) value = static_cast<double>(rng.below(256));
    const bool is_wild = rng.bernoulli(0.1);
    return {"random_affine",
            {{"degrees", {rng.bernoulli(0.2) ? 0 : 180.0}},
             {"translate", {rng.f64() / 3, rng.f64() / 3}},
             {"scale", is_wild ? std::vector{0.001, 0.01} : std::vector{0.5, 2.0}},
             {"shear", is_wild ? std::vector{-89.0, -88.0, 88.0, 89.0} : std::vector{20.0}},
             {"interpolation", {std::array{kNearest, kBilinear, kBicubic}[rng.below(3)]}},
             {"p", {rng.bernoulli(0.8) ? 1 : 0.5}},
             {"fill", fill}}};
}

// Any step but an expression. It may not suit the picture.
StepSettings random_step_or_pixel_kernel(Rng& rng, int channels) {
    const auto maybe = [&](double value) { return std::vector{rng.bernoulli(0.7) ? value : 0}; };
    const auto odd = [&] { return 2.0 * up_to(rng, 12) - 1; };
    const auto below = [&](int end) { return std::vector{static_cast<double>(rng.below(end))}; };
    const std::vector p{rng.bernoulli(0.7) ? 1 : 0.5};
    switch (rng.below(19)) {
        case 8: return {"pad", {{"padding", {odd(), odd()}}, {"padding_mode", below(4)}, {"fill", below(3)}}};
        case 9:
            return {
                "random_crop",
                {{"size", {odd() + 20}}, {"pad_if_needed", {1}}, {"padding_mode", below(4)}, {"fill", {9}}}};
        case 10: return {std::array{"equalize", "autocontrast", "invert"}[rng.below(3)], {{"p", p}}};
        case 11: return {"posterize", {{"bits", below(9)}, {"p", p}}};
        case 12: return {"solarize", {{"threshold", {rng.bernoulli(0.5) ? 0.5 : 100}}, {"p", p}}};
        case 13: return {"adjust_sharpness", {{"sharpness_factor", {3 * rng.f64()}}, {"p", p}}};
        case 14: return {"timm_rand_augment", {{"op_p", {0.9}}, {"p", p}}};
        case 15: return {"trivial_augment_wide", {{"interpolation", {kBilinear}}, {"p", p}}};
        case 0: return {"vertical_flip"};
        case 1: return random_affine(rng, channels);
        case 2:
        case 3:
            return {"color_jitter",
                    {{"brightness", maybe(0.6)},
                     {"contrast", maybe(0.9)},
                     {"saturation", maybe(2)},
                     {"hue", maybe(0.5)},
                     {"p", p}}};
        case 4: return {"grayscale", {{"num_output_channels", {rng.bernoulli(0.5) ? 1.0 : 3.0}}}};
        case 5: return {"gaussian_blur", {{"kernel_size", {odd(), odd()}}}};
        case 6: return {"gaussian_noise", {{"mean", maybe(0.1)}, {"clip", maybe(1)}}};
        case 7:
            return {"random_erasing",
                    {{"p", {0.8}}, {"value", rng.bernoulli(0.5) ? maybe(kOnlyAWord) : maybe(7)}}};
        default: return random_step(rng, channels);
    }
}

std::optional<Chain> chain_if_valid(const std::vector<StepSettings>& steps, const SampleLayout& layout) {
    try {
        return Chain(steps, layout, layout.fields.size() - 1);
    } catch (const ConfigError&) {
        return std::nullopt;
    }
}

Bytes random_elements(Rng& rng, const ArrayType& type) {
    Bytes bytes(type.bytes());
    if (type.dtype != Dtype::Float32) {
        for (std::byte& byte : bytes) byte = static_cast<std::byte>(rng.next_u64());
        return bytes;
    }
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(float)) {
        const float value = 8 * rng.f32() - 4;
        std::memcpy(&bytes[at], &value, sizeof value);
    }
    return bytes;
}

bool acts_on(const Chain& chain, Extent extent) {
    try {
        return chain.output_type(extent).shape.element_count() < 50'000;
    } catch (const ConfigError&) {
        return false;
    }
}

// The name of the first path whose bytes are not those expected, or nothing.
std::string path_that_differs(const std::vector<Pass>& passes, const Bytes& input, const Bytes& expected,
                              KernelScratch& scratch) {
    const auto restore = qScopeGuard([] { hwy::SetSupportedTargetsForTest(0); });
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        for (const bool fence_after : {false, true}) {
            const FencedBytes from(std::ssize(input), fence_after);
            const FencedBytes to(std::ssize(expected), fence_after);
            std::memcpy(from.data(), input.data(), input.size());
            run_passes(passes, from.data(), to.data(), scratch);
            if (!to.holds(expected)) return hwy::TargetName(target);
        }
    }

    auto from = std::make_unique<FencedBytes>(std::ssize(input), input.size() % 2 == 0);
    std::memcpy(from->data(), input.data(), input.size());
    for (std::int64_t bytes = std::ssize(input); const Pass& pass : passes) {
        if (pass.is_skipped) continue;
        if (std::exchange(bytes, pass.output_bytes()) != pass.input_bytes()) return "input_bytes";
        const bool starts_with_doubles = pass.pixel_kernel == PixelKernel::Colour && pass.colour.writes_sums;
        auto to =
            std::make_unique<FencedBytes>(pass.output_bytes(), input.size() % 2 == 0 && !starts_with_doubles);
        const FencedBytes gpu_scratch(scratch_bytes(kernel_row(pass)), input.size() % 3 != 0);
        run_as_gpu_threads(pass, from->data(), to->data(), gpu_scratch.data());
        from = std::move(to);
    }
    return from->holds(expected) ? "" : "CUDA";
}

std::string path_that_differs(const Chain& chain, const PickKey& key, Extent extent, const Bytes& input,
                              KernelScratch& scratch) {
    const Bytes expected = chain.reference(key, extent, input.data());
    if (std::ssize(expected) != chain.output_type(extent).bytes()) return "output_type";
    std::vector<Pass> passes;
    chain.plan(key, extent, passes);
    std::vector<Pass> others;
    chain.plan({key.sample + 1}, extent, others);
    if (others.size() != passes.size()) return "the number of passes";
    if (std::string path = path_that_differs(passes, input, expected, scratch); !path.empty()) return path;

    Bytes uploaded(narrowed_bytes(passes.front()));
    if (narrow(passes.front(), input.data(), uploaded.data()) != std::ssize(uploaded))
        return "narrowed_bytes";
    if (uploaded.size() == input.size()) return "";
    const std::string path = path_that_differs(passes, uploaded, expected, scratch);
    return path.empty() ? "" : path + ", narrowed,";
}

Bytes with_channels_last(const Bytes& planes, std::size_t channels, std::size_t element_bytes) {
    Bytes pixels(planes.size());
    const std::size_t area = planes.size() / channels / element_bytes;
    for (std::size_t i = 0; i < area * channels; ++i)
        std::memcpy(&pixels[i * element_bytes], &planes[(i % channels * area + i / channels) * element_bytes],
                    element_bytes);
    return pixels;
}

// As path_that_differs(), for both 16-bit types in both layouts.
std::string halves_that_differ(const Chain& chain, const PickKey& key, Extent extent, const Bytes& input) {
    KernelScratch scratch;
    for (const Dtype dtype : {Dtype::Float16, Dtype::BFloat16}) {
        const Bytes planes = narrowed(chain.reference(key, extent, input.data()), dtype);
        for (const bool interleaves : {false, true}) {
            std::vector<Pass> passes;
            chain.plan(key, extent, passes);
            const auto element =
                dtype == Dtype::Float16 ? Packing::Element::Float16 : Packing::Element::BFloat16;
            append_packing(chain.output_type(extent), {element, interleaves}, passes);
            const Bytes expected = interleaves ? with_channels_last(planes, 3, 2) : planes;
            if (std::string path = path_that_differs(passes, input, expected, scratch); !path.empty())
                return path;
        }
    }
    return "";
}

}  // namespace

class KernelsTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void everyPathGivesTheReferencesBytes() {
        constexpr int kCases = 1500;
        KernelScratch scratch;
        int tried = 0;
        for (int seed = 0; seed < kCases; ++seed) {
            Rng rng(seed);
            const int channels = rng.bernoulli(0.1) ? 6 : up_to(rng, 3);
            const Field field{"image",
                              {rng.bernoulli(0.85) ? Dtype::UInt8 : Dtype::Float32,
                               channels == 1 && rng.bernoulli(0.5) ? Shape{} : Shape{channels}},
                              true};
            std::vector<StepSettings> steps(up_to(rng, 7));
            for (StepSettings& step : steps) step = random_step(rng, channels);
            const Chain chain(steps, {{field}}, 0);
            const Extent extent{up_to(rng, 60), up_to(rng, 200)};
            if (!acts_on(chain, extent)) continue;

            const std::string path = path_that_differs(chain, {seed}, extent,
                                                       random_elements(rng, field.type_at(extent)), scratch);
            QVERIFY2(path.empty(), (path + " differs in case " + std::to_string(seed)).c_str());
            ++tried;
        }
        QCOMPARE_GT(tried, kCases / 2);
    }

    void everyPathGivesTheReferencesBytesWithPixelKernels() {
        constexpr int kCases = 800;
        KernelScratch scratch;
        int tried = 0;
        for (int seed = 0; seed < kCases; ++seed) {
            Rng rng(seed);
            const int channels = std::array{1, 3, 3, 3, 5}[rng.below(5)];
            const Field field{"image",
                              {rng.bernoulli(0.6) ? Dtype::UInt8 : Dtype::Float32,
                               channels == 1 && rng.bernoulli(0.5) ? Shape{} : Shape{channels}},
                              true};
            std::vector<StepSettings> steps(up_to(rng, 6));
            for (StepSettings& step : steps) step = random_step_or_pixel_kernel(rng, channels);
            const std::optional<Chain> chain = chain_if_valid(steps, {{field}});
            const Extent extent{up_to(rng, 40), up_to(rng, 600)};
            if (!chain || !acts_on(*chain, extent)) continue;

            Bytes input = random_elements(rng, field.type_at(extent));
            if (field.type.dtype == Dtype::Float32 && rng.bernoulli(0.3)) {
                using Limits = std::numeric_limits<float>;
                const float odd = std::array{-Limits::quiet_NaN(), Limits::infinity(), Limits::denorm_min(),
                                             -0.0F}[rng.below(4)];
                std::memcpy(&input[rng.below(input.size() / sizeof odd) * sizeof odd], &odd, sizeof odd);
            }
            const std::string path = path_that_differs(*chain, {seed}, extent, input, scratch);
            QVERIFY2(path.empty(), (path + " differs in case " + std::to_string(seed)).c_str());
            ++tried;
        }
        QCOMPARE_GT(tried, kCases / 2);
    }

    void everyPathPacksAsTheReferenceDoes() {
        using Element = Packing::Element;
        KernelScratch scratch;
        for (int seed = 0; seed < 500; ++seed) {
            Rng rng(seed);
            const int channels = std::array{1, 3, 3, 3, 6}[rng.below(5)];
            const Field field{
                "image", {rng.bernoulli(0.7) ? Dtype::UInt8 : Dtype::Float32, {channels}}, true};
            std::vector<StepSettings> steps(rng.below(4));
            for (StepSettings& step : steps) step = random_step(rng, channels);
            const Chain chain(steps, {{field}}, 0);
            const Extent extent{up_to(rng, 40), up_to(rng, 100)};
            if (!acts_on(chain, extent)) continue;

            // Where no step computes with them, the floats have any bits: NaN, infinite, huge or tiny.
            const ArrayType stored = field.type_at(extent);
            const Bytes input =
                random_elements(rng, steps.empty() ? ArrayType{Dtype::UInt8, {stored.bytes()}} : stored);
            const ArrayType planar = chain.output_type(extent);
            const std::size_t choice = planar.dtype == Dtype::UInt8 ? 0 : 1 + rng.below(3);
            const Dtype dtype =
                std::array{Dtype::UInt8, Dtype::Float32, Dtype::Float16, Dtype::BFloat16}[choice];
            const Packing packing{static_cast<Element>(choice), choice < 2 || rng.bernoulli(0.5)};
            const Bytes planes = narrowed(chain.reference({seed}, extent, input.data()), dtype);
            std::vector<Pass> passes;
            chain.plan({seed}, extent, passes);
            append_packing(planar, packing, passes);
            const std::string path = path_that_differs(
                passes, input,
                packing.interleaves ? with_channels_last(planes, channels, size_of(dtype)) : planes, scratch);
            QVERIFY2(path.empty(), (path + " differs in case " + std::to_string(seed)).c_str());
        }
    }

    // These are large enough to be written past the caches.
    void largeRowsAreTheReferencesToo() {
        const Field field{"image", {Dtype::UInt8, {3}}, true};
        const std::vector<StepSettings> steps{{"random_resized_crop", {{"size", {160}}}},
                                              {"normalize", {{"mean", {0.4}}, {"std", {0.2}}}}};
        const Chain chain(steps, {{field}}, 0);
        const Extent extent{200, 300};
        Rng rng(1);
        const Bytes input = random_elements(rng, field.type_at(extent));
        KernelScratch scratch;
        QCOMPARE(path_that_differs(chain, {}, extent, input, scratch), "");
        QCOMPARE(halves_that_differ(chain, {}, extent, input), "");
    }

    // RGB has kernels of its own for 16 bits, whose rounding depends on which ties the levels make.
    void rgbIsNarrowedAsTheReferenceIs() {
        const Field field{"image", {Dtype::UInt8, {3}}, true};
        // None; one that goes down; one of each; many; and values beyond float16 and among its denormals.
        const std::vector<std::pair<double, double>> levels{{0.45, 0.22},          {-2 / 255., 1 / 255.},
                                                            {-4 / 255., 1 / 255.}, {-0.25 / 255, 1 / 255.},
                                                            {0.5, 1e-6},           {0.5, 1e4}};
        for (int seed = 0; seed < 140; ++seed) {
            Rng rng(seed);
            const auto [mean, deviation] = levels[seed % levels.size()];
            std::vector<StepSettings> steps{
                {"random_resized_crop",
                 {{"size", {1. + up_to(rng, 20), 4. + up_to(rng, 60)}},
                  {"interpolation", {rng.bernoulli(0.7) ? kBilinear : kEitherSmooth}}}},
                {"horizontal_flip"},
                {"invert", {{"p", {0.3}}}},
                {"normalize", {{"mean", {0, mean, 0.5}}, {"std", {0.3, deviation, 0.7}}}}};
            const Chain chain(steps, {{field}}, 0);
            const Extent extent{up_to(rng, 40), 20 + up_to(rng, 100)};
            const std::string path =
                halves_that_differ(chain, {seed}, extent, random_elements(rng, field.type_at(extent)));
            QVERIFY2(path.empty(), (path + " differs in case " + std::to_string(seed)).c_str());
        }
    }

    void nothingBeyondAChainsReachCounts() {
        const Field field{"image", {Dtype::UInt8, {1}}, true};
        int cropped = 0;
        for (int seed = 0; seed < 2000; ++seed) {
            Rng rng(seed);
            std::vector<StepSettings> steps(up_to(rng, 5));
            for (StepSettings& step : steps) step = random_step_or_pixel_kernel(rng, 1);
            const std::optional<Chain> chain = chain_if_valid(steps, {{field}});
            const Extent extent{up_to(rng, 80), up_to(rng, 80)};
            if (!chain || !acts_on(*chain, extent)) continue;

            const Bytes input = random_elements(rng, field.type_at(extent));
            Bytes spoiled = random_elements(rng, field.type_at(extent));
            std::vector<Pass> passes;
            const auto [top, left, size] = chain->reach({seed}, extent, passes);
            for (int y = top; y < top + size.height; ++y)
                std::copy_n(&input[y * extent.width + left], size.width, &spoiled[y * extent.width + left]);
            QVERIFY(chain->reference({seed}, extent, spoiled.data()) ==
                    chain->reference({seed}, extent, input.data()));
            cropped += size != extent ? 1 : 0;
        }
        QCOMPARE_GT(cropped, 100);
    }

    void everyPathMovesAMaskAsTheReferenceDoes() {
        constexpr int kCases = 600;
        KernelScratch scratch;
        int tried = 0;
        for (int seed = 0; seed < kCases; ++seed) {
            Rng rng(seed);
            const Dtype dtype = std::array{Dtype::UInt8, Dtype::Int16, Dtype::UInt32, Dtype::Int64,
                                           Dtype::Float32}[rng.below(5)];
            const Field mask{"mask", {dtype, rng.bernoulli(0.7) ? Shape{} : Shape{2}}, true};
            std::vector<StepSettings> steps(1 + up_to(rng, 7));
            for (StepSettings& step : steps) step = random_step_or_pixel_kernel(rng, 3);
            std::erase_if(steps,
                          [](const StepSettings& step) { return transform_spec(step.op).moves_by_chance; });
            const Chain chain(steps, {{{"image", {Dtype::UInt8, {3}}, true}, mask}}, 1);
            const Extent extent{up_to(rng, 40), up_to(rng, 600)};
            if (chain.empty() || !acts_on(chain, extent)) continue;

            const std::string path =
                path_that_differs(chain, {seed}, extent, random_elements(rng, mask.type_at(extent)), scratch);
            QVERIFY2(path.empty(), (path + " differs in case " + std::to_string(seed)).c_str());
            ++tried;
        }
        QCOMPARE_GT(tried, kCases / 4);
    }

    // These cross each point at which the vector kernels change method.
    void everyShrinkFactorGivesTheReferencesBytes() {
        const Field field{"image", {Dtype::UInt8, {1}}, true};
        const std::vector<StepSettings> steps{
            {"horizontal_flip"}, {"resize", {{"size", {3, 19}}}}, {"horizontal_flip"}};
        const Chain chain(steps, {{field}}, 0);
        KernelScratch scratch;
        Rng rng(1);
        for (std::int32_t width = 1; width < 100'000; width += 1 + width / 128 * width) {
            const Extent extent{1 + width % 20, width};
            QCOMPARE(path_that_differs(chain, {width}, extent, random_elements(rng, field.type_at(extent)),
                                       scratch),
                     "");
        }
    }

    void theNumberOfPassesIsFixedByTheChain() {
        const SampleLayout layout{{{"image", {Dtype::UInt8, {3}}, true}}};
        for (int seed = 0; seed < 900; ++seed) {
            Rng rng(seed);
            std::vector<StepSettings> steps(up_to(rng, 7));
            for (StepSettings& step : steps) step = random_step_or_pixel_kernel(rng, 3);
            const std::optional<Chain> chain = chain_if_valid(steps, layout);
            std::set<std::size_t> counts;
            std::vector<Pass> passes;
            for (int sample = 0; sample < 8; ++sample) {
                const Extent extent{up_to(rng, 100), up_to(rng, 100)};
                if (!chain || !acts_on(*chain, extent)) continue;
                chain->plan({sample}, extent, passes);
                counts.insert(passes.size());
                QVERIFY(passes.empty() || !std::ranges::all_of(passes, &Pass::is_skipped));
            }
            QCOMPARE_LE(counts.size(), 1U);
        }
    }

    void weightsAlwaysAddUp() {
        const std::vector<std::int32_t> sizes{1, 2, 3, 224, 341, 65535, kLargestResampledSide};
        for (const std::int32_t from : sizes) {
            for (const std::int32_t to : sizes) {
                for (const std::int32_t position : {0, to / 2, to - 1}) {
                    Taps taps(position, from, to, from);
                    std::int64_t sum = 0;
                    for (std::int32_t i = taps.first(); i < taps.end(); ++i)
                        sum += std::abs(taps.next_weight());
                    QCOMPARE(sum, kWeightSum);
                }
            }
        }
    }

    void aSharedCopyWorksAtAnyAlignment() {
        Rng rng(2);
        const Bytes source = random_elements(rng, {Dtype::UInt8, {200}});
        for (int offset = 0; offset < 32; ++offset) {
            for (const int size : {0, 1, 7, 16, 33, 100, 147}) {
                const FencedBytes to(size, true);
                for (int thread = 0; thread < 3; ++thread)
                    run_copy_share(&source[offset], to.data(), size, thread, 3);
                QVERIFY(to.holds({source.begin() + offset, source.begin() + offset + size}));
            }
        }
    }
};

FEEDSCOPE_TEST(KernelsTest);

}  // namespace feedscope::test

#include "kernels_test.moc"
