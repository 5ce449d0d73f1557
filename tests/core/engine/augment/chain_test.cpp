#include "feedscope/augment/chain.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "feedscope/augment/kernels/cpu_kernels.h"
#include "feedscope/augment/preview.h"
#include "feedscope/base/error.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/pipeline/transform_schema.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Pixels = std::vector<std::uint8_t>;
using Steps = std::vector<StepSettings>;

const StepSettings kFlip{"horizontal_flip"};
const StepSettings kNormalize{"normalize", {{"mean", {0.485, 0.456, 0.406}}, {"std", {0.229, 0.224, 0.225}}}};

StepSettings sized(const char* op, std::vector<double> size) {
    return {op, {{"size", std::move(size)}}};
}

Chain chain_for(const Steps& steps, const ArrayType& type) {
    return {steps, {{{"image", type}}}, 0};
}

Chain photo_chain(const Steps& steps) {
    return {steps, {{{"image", {Dtype::UInt8, {3}}, true}}}, 0};
}

template <class Element>
const std::byte* bytes_of(const std::vector<Element>& elements) {
    return reinterpret_cast<const std::byte*>(elements.data());
}

template <class Output = std::uint8_t, class Input = std::uint8_t>
std::vector<Output> result_of(const Steps& steps, const Shape& shape, const std::vector<Input>& input,
                              const PickKey& key = {}) {
    const Chain chain = chain_for(steps, {sizeof(Input) == 1 ? Dtype::UInt8 : Dtype::Float32, shape});
    std::vector<Pass> passes;
    chain.plan(key, {}, passes);
    std::vector<Output> output(chain.output_type({}).bytes() / sizeof(Output));
    KernelScratch scratch;
    run_passes(passes, bytes_of(input), reinterpret_cast<std::byte*>(output.data()), scratch);
    return output;
}

std::vector<int> numbers_in(const DrawnTransform& step) {
    std::vector<int> numbers;
    numbers.reserve(step.parameters.size());
    for (const auto& [name, value] : step.parameters) numbers.push_back(std::stoi(value));
    return numbers;
}

std::string refusal_of(const Steps& steps, const ArrayType& type) {
    return message_of<ConfigError>([&] { chain_for(steps, type); });
}

template <class Element>
Picture plain_preview(const ArrayType& type, const std::vector<Element>& elements, int longest_side = 0) {
    return preview(type, bytes_of(elements), chain_for({}, type), longest_side);
}

}  // namespace

class ChainTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void centerCropRoundsAndPadsAsTorchvisionDoes() {
        QCOMPARE(result_of({sized("center_crop", {1, 2})}, {1, 3}, {1, 2, 3}), (Pixels{1, 2}));
        QCOMPARE(result_of({sized("center_crop", {1, 2})}, {1, 5}, {1, 2, 3, 4, 5}), (Pixels{3, 4}));
        QCOMPARE(result_of({sized("center_crop", {2, 5})}, {1, 2}, {1, 2}),
                 (Pixels{0, 1, 2, 0, 0, 0, 0, 0, 0, 0}));
    }

    void oneNumberResizesTheShortSide() {
        const Chain chain = photo_chain({sized("resize", {256})});
        QCOMPARE(chain.output_type({375, 500}).to_string(), "3×256×341 uint8");
        QCOMPARE(chain.output_type({50, 30}).to_string(), "3×426×256 uint8");
        VERIFY_CONTAINS(message_of<ConfigError>([&] {
                            chain.output_type({1, 60'000});
                        }),
                        "cannot resize 1×60000");
    }

    void resizingIsBilinearWithAntialiasing() {
        QCOMPARE(result_of({sized("resize", {1, 4})}, {1, 2}, {0, 100}), (Pixels{0, 25, 75, 100}));
        QCOMPARE(result_of({sized("resize", {2, 1})}, {4, 1}, {0, 70, 140, 210}), (Pixels{50, 160}));
        for (const auto& [side, to] : {std::pair(64, 8.0), std::pair(1024, 2.0)}) {
            Pixels board(side * side);
            for (int i = 0; i < side * side; ++i) board[i] = (i / side + i) % 2 * 255;
            for (const int grey : result_of({sized("resize", {to})}, {side, side}, board)) {
                QVERIFY(grey == 127 || grey == 128);
            }
        }
    }

    void randomCropReachesEveryPlaceInThePaddedPicture() {
        const Steps steps{{"random_crop", {{"size", {1}}, {"padding", {1, 0, 2, 1}}}}};
        const Chain chain = chain_for(steps, {Dtype::UInt8, {1, 1}});
        std::set<std::vector<int>> windows;
        for (int sample = 0; sample < 100; ++sample) {
            const std::vector<int> window = numbers_in(chain.describe({sample}, {}).front());
            windows.insert(window);
            QCOMPARE(result_of(steps, {1, 1}, {9}, {sample}).front(),
                     window[0] == 0 && window[1] == 1 ? 9 : 0);
        }
        QCOMPARE(windows.size(), 2U * 4U);
    }

    void randomResizedCropKeepsToItsRanges() {
        const Chain chain = photo_chain({{"random_resized_crop", {{"size", {8}}, {"scale", {0.2, 0.5}}}}});
        for (int sample = 0; sample < 300; ++sample) {
            const std::vector<int> window = numbers_in(chain.describe({sample}, {300, 400}).front());
            const double height = window[2];
            const double width = window[3];
            QVERIFY(window[0] >= 0 && window[0] + height <= 300 && window[1] >= 0 &&
                    window[1] + width <= 400);
            QVERIFY(std::abs(height * width / (300 * 400) - 0.35) < 0.155);
            QVERIFY(width / height > 0.74 && width / height < 1.345);
        }
        // No try fits these, so the middle is taken, at the nearest allowed ratio.
        QCOMPARE(numbers_in(chain.describe({}, {9, 1000}).front()), (std::vector{0, 494, 9, 12}));
        QCOMPARE(numbers_in(chain.describe({}, {1000, 9}).front()), (std::vector{494, 0, 12, 9}));
    }

    void aStepDrawsFromItsOwnOutputOfTheKey() {
        const Steps steps{{"random_crop", {{"size", {1}}}, "", false}, {"horizontal_flip", {{"p", {0.3}}}}};
        for (int sample = 0; sample < 50; ++sample) {
            const PickKey key{sample, 1, 2, 3};
            Rng seeds = key.rng();
            seeds.next_u64();
            const bool flipped = Rng(seeds.next_u64()).bernoulli(0.3);
            QCOMPARE(result_of(steps, {1, 2}, {1, 2}, key).front(), flipped ? 2 : 1);
        }
        const DrawnTransform shown = photo_chain(steps).describe({}, {4, 5}).at(0);
        QCOMPARE(shown.index, 1U);
        QCOMPARE(shown.op, "horizontal_flip");
        QCOMPARE(shown.output.to_string(), "3×4×5 uint8");
    }

    // Saved keys must give the same views in every release.
    void drawsAndBytesAreFrozen() {
        const Steps steps{sized("random_resized_crop", {24}),
                          kFlip,
                          {"random_crop", {{"size", {24}}, {"padding", {4}}}},
                          kNormalize};
        Pixels input(3 * 50 * 70);
        Rng rng(5);
        for (std::uint8_t& pixel : input) pixel = static_cast<std::uint8_t>(rng.next_u64());
        std::uint64_t digest = 0;
        for (int sample = 0; sample < 20; ++sample) {
            for (const std::uint32_t bits :
                 result_of<std::uint32_t>(steps, {3, 50, 70}, input, {sample, 1, 2, 42})) {
                digest = digest * 1'000'003 + bits;
            }
        }
        QCOMPARE(digest, 12922298994731107723U);
    }

    void normalizeScalesOnlyBytes() {
        const StepSettings step{"normalize", {{"mean", {0.5}}, {"std", {0.5, 0.25}}}};
        const std::vector<float> from_bytes = result_of<float>({step}, {2, 1, 2}, Pixels{0, 255, 51, 255});
        const std::vector<float> expected{-1, 1, -1.2F, 2};
        for (std::size_t i = 0; i < expected.size(); ++i) QCOMPARE(from_bytes[i], expected[i]);
        QCOMPARE(result_of<float>({step}, {2, 1, 1}, std::vector<float>{3, 3}), (std::vector<float>{5, 10}));

        const StepSettings halve{"normalize", {{"mean", {1}}, {"std", {2}}}};
        QCOMPARE(result_of<float>({halve}, {3}, std::vector<float>{1, 3, 5}), (std::vector<float>{0, 1, 2}));
        QCOMPARE(result_of<float>({halve}, {}, std::vector<float>{5}), (std::vector<float>{2}));
    }

    void paddingIsZeroAtThePointWhereItIsAdded() {
        const StepSettings shift{"normalize", {{"mean", {1}}, {"std", {1}}}};
        const StepSettings pad = sized("center_crop", {1, 2});
        QCOMPARE(result_of<float>({pad, shift}, {1, 1}, std::vector<float>{5}), (std::vector<float>{4, -1}));
        QCOMPARE(result_of<float>({shift, pad}, {1, 1}, std::vector<float>{5}), (std::vector<float>{4, 0}));
    }

    void usualChainsTakeOnePass() {
        const auto passes_of = [](const Steps& steps) {
            std::vector<Pass> passes(5);
            photo_chain(steps).plan({}, {40, 50}, passes);
            return passes.size();
        };
        QCOMPARE(passes_of({}), 0U);
        QCOMPARE(passes_of({sized("random_resized_crop", {8}), kFlip, kNormalize}), 1U);
        QCOMPARE(passes_of({kFlip, sized("resize", {9}), sized("center_crop", {8}), kNormalize, kFlip}), 1U);
        QCOMPARE(passes_of({sized("resize", {9}), sized("random_resized_crop", {8}), kNormalize}), 2U);
    }

    void aStepActsOnItsOwnField() {
        const SampleLayout layout{{{"depth", {Dtype::Float32, {2, 2}}},
                                   {"image", {Dtype::UInt8, {2, 2}}},
                                   {"label", {Dtype::Int64, {}}}}};
        const Steps steps{kFlip, {"center_crop", {{"size", {1}}}, "depth"}};
        QCOMPARE(Chain(steps, layout, 0).output_type({}).to_string(), "1×1 float32");
        QCOMPARE(Chain(steps, layout, 1).output_type({}).to_string(), "2×2 uint8");
        QVERIFY(Chain(steps, layout, 2).empty());
        QCOMPARE(Chain(steps, layout, 2).output_type({}).to_string(), "scalar int64");
    }

    void aStepThatCannotWorkSaysWhy() {
        const ArrayType grey{Dtype::UInt8, {1, 28, 28}};
        VERIFY_CONTAINS(refusal_of({{"horizontal_flip", {}, "mask"}}, grey),
                        "no field \"mask\"; the fields are image");
        VERIFY_CONTAINS(refusal_of({kFlip, kNormalize}, grey),
                        "transform.1 (normalize) on \"image\": expected one mean, found 3");
        VERIFY_CONTAINS(refusal_of({sized("random_crop", {32})}, grey), "at least 32×32, found 28×28");
        VERIFY_CONTAINS(refusal_of({kFlip}, {Dtype::Float32, {16}}), "expected a picture");
        VERIFY_CONTAINS(refusal_of({kFlip}, {Dtype::Int64, {4, 4}}),
                        "expected uint8 or float32, found int64");
    }

    void finiteIsPromisedOnlyWhereItIsCertain() {
        const StepSettings huge{"normalize", {{"mean", {1e12}}, {"std", {1e-12}}}};
        QVERIFY(photo_chain({}).always_finite());
        QVERIFY(photo_chain({kNormalize, huge}).always_finite());
        QVERIFY(!photo_chain({huge, huge, huge}).always_finite());
        QVERIFY(!chain_for({}, {Dtype::Float32, {4}}).always_finite());
    }
};

class PixelKernelStepsTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void drawsAndBytesAreFrozen() {
        const Steps steps{
            {"vertical_flip"},
            {"random_affine", {{"degrees", {20}}, {"shear", {5}}, {"interpolation", {kBilinear}}}},
            {"color_jitter",
             {{"brightness", {0.4}}, {"contrast", {0.4}}, {"saturation", {0.4}}, {"hue", {0.1}}}},
            {"gaussian_blur", {{"kernel_size", {5}}}},
            {"gaussian_noise"},
            kNormalize,
            {"random_erasing", {{"value", {kOnlyAWord}}}},
            {"grayscale"}};
        Pixels input(3 * 20 * 30);
        Rng rng(5);
        for (std::uint8_t& pixel : input) pixel = static_cast<std::uint8_t>(rng.next_u64());
        std::uint64_t digest = 0;
        for (int sample = 0; sample < 20; ++sample) {
            for (const std::uint32_t bits :
                 result_of<std::uint32_t>(steps, {3, 20, 30}, input, {sample, 1, 2, 42}))
                digest = digest * 1'000'003 + bits;
        }
        QCOMPARE(digest, 10253783728167720646U);
    }

    void aHueShiftNeitherMakesNorHidesANan() {
        const Steps steps{{"color_jitter", {{"hue", {0.5}}}}};
        // Black; negative beside a zero, and beside next to nothing; all negative.
        const std::vector<float> odd{0, -1, -1, -1, 0, 0, 1e-44F, -2, 0, -2, 0, -3};
        for (int sample = 0; sample < 20; ++sample) {
            for (const float value : result_of<float>(steps, {3, 1, 4}, odd, {sample}))
                QVERIFY(std::isfinite(value));
        }
        for (int channel = 0; channel < 3; ++channel) {
            std::vector<float> pixel{0.2F, 0.5F, 0.7F};
            pixel[channel] = std::numeric_limits<float>::quiet_NaN();
            QVERIFY(std::isnan(result_of<float>(steps, {3, 1, 1}, pixel)[channel]));
        }
    }

    void grayscaleSetsTheChannelsThatLaterStepsSee() {
        const StepSettings three{"grayscale", {{"num_output_channels", {3}}}};
        QCOMPARE(photo_chain({{"grayscale"}}).output_type({4, 5}).to_string(), "1×4×5 uint8");
        QCOMPARE(chain_for({three, kNormalize}, {Dtype::UInt8, {4, 5}}).output_type({}).to_string(),
                 "3×4×5 float32");
        QCOMPARE(result_of({three}, {1, 2}, {9, 255}), (Pixels{9, 255, 9, 255, 9, 255}));
        VERIFY_CONTAINS(refusal_of({{"grayscale"}, kNormalize}, {Dtype::UInt8, {3, 4, 5}}),
                        "expected one mean");
    }

    void wordsAreReadAndWrittenBack() {
        const Pipeline pipeline = parse_pipeline(R"(source.path = "."
            transform = [{op = "random_affine", degrees = 5, interpolation = "Bilinear"},
                         {op = "gaussian_noise", clip = false}, {op = "random_erasing", value = "random"}])",
                                                 "p.toml");
        const std::string written = to_toml(pipeline);
        for (const char* line :
             {R"(interpolation = "bilinear")", R"(center = "middle")", "clip = false", R"(value = "random")"})
            VERIFY_CONTAINS(written, line);
        QVERIFY(parse_pipeline(written, "p.toml").transform == pipeline.transform);
        VERIFY_CONTAINS(
            message_of<ConfigError>([&] { with_overrides(pipeline, {"transform.0.interpolation=lanczos"}); }),
            R"("nearest", "bilinear", "bicubic")");
    }

    void everyStepCanStartFromItsExamples() {
        for (const TransformSpec& spec : transform_specs()) {
            if (spec.takes_formula || spec.mixes()) continue;
            StepSettings step{std::string(spec.op)};
            for (const ParameterSpec& parameter : spec.parameters)
                step.parameters[std::string(parameter.name)] =
                    parameter.fallback.empty() ? parameter.example : parameter.fallback;
            QCOMPARE(photo_chain({step}).describe({}, {300, 300}).size(), 1U);
        }
    }

    void aStepThatCannotWorkSaysWhy() {
        const ArrayType rgb{Dtype::UInt8, {3, 4, 9}};
        VERIFY_CONTAINS(refusal_of({{"color_jitter"}}, {Dtype::UInt8, {8, 8, 3}}), "looks like H×W×C");
        VERIFY_CONTAINS(refusal_of({{"color_jitter"}}, {Dtype::UInt8, {8, 8, 5}}), "C×H×W, found 8");
        VERIFY_CONTAINS(refusal_of({{"color_jitter"}}, {Dtype::Float16, {3, 8, 8}}), "found float16");
        VERIFY_CONTAINS(refusal_of({{"color_jitter", {{"hue", {0.6}}}}}, rgb), "hue of color_jitter");
        VERIFY_CONTAINS(refusal_of({{"gaussian_blur", {{"kernel_size", {4}}}}}, rgb), "an odd number");
        VERIFY_CONTAINS(refusal_of({{"gaussian_blur", {{"kernel_size", {3, 9}}}}}, rgb),
                        "at least 5×2, found 4×9");
        VERIFY_CONTAINS(refusal_of({{"random_erasing", {{"value", {kOnlyAWord}}}}}, rgb), "after normalize");
        VERIFY_CONTAINS(refusal_of({{"random_erasing", {{"value", {0.5}}}}}, rgb), "from 0 to 255 for uint8");
        VERIFY_CONTAINS(refusal_of({{"random_affine", {{"degrees", {5}}, {"fill", {1, 2}}}}}, rgb),
                        "each of 3 channels");
    }
};

class MaskTest : public QObject {
    Q_OBJECT

    static SampleLayout with_mask(const ArrayType& mask) {
        return {{{"image", {Dtype::UInt8, {1, 9, 14}}}, {"mask", mask}}};
    }

private Q_SLOTS:
    void aMaskMovesWithItsPictureAndIsPaddedWith255() {
        const Steps steps{{"random_crop", {{"size", {10, 12}}, {"padding", {3}}}},
                          kFlip,
                          {"vertical_flip"},
                          {"random_affine", {{"degrees", {90}}, {"translate", {0.2, 0.2}}}}};
        const SampleLayout layout = with_mask({Dtype::Int64, {9, 14}});
        Pixels picture(9 * 14);
        std::iota(picture.begin(), picture.end(), 1);
        std::vector<std::int64_t> mask(picture.size());
        std::iota(mask.begin(), mask.end(), 1001);
        for (int sample = 0; sample < 30; ++sample) {
            const auto shown = Chain(steps, layout, 0).reference({sample}, {}, bytes_of(picture));
            const auto moved = Chain(steps, layout, 1).reference({sample}, {}, bytes_of(mask));
            std::vector<std::int64_t> expected(shown.size());
            std::ranges::transform(shown, expected.begin(), [](std::byte pixel) {
                return pixel == std::byte{0} ? 255 : 1000 + std::to_integer<int>(pixel);
            });
            QVERIFY(std::ranges::equal(moved, std::as_bytes(std::span(expected))));
        }
    }

    void otherStepsLeaveItAlone() {
        const Steps steps{{"color_jitter", {{"contrast", {1}}}},
                          {"grayscale"},
                          {"gaussian_blur", {{"kernel_size", {3}}}},
                          {"gaussian_noise"},
                          {"random_erasing"},
                          kNormalize,
                          {"horizontal_flip", {}, "", false}};
        QVERIFY(Chain(steps, with_mask({Dtype::UInt8, {9, 14}}), 1).empty());
    }

    void aMaskThatCannotFollowSaysWhy() {
        const auto refusal = [](const Steps& steps, const ArrayType& mask) {
            return message_of<ConfigError>([&] { Chain(steps, with_mask(mask), 1); });
        };
        const StepSettings shrink_mask{"resize", {{"size", {3}}}, "mask"};
        VERIFY_CONTAINS(refusal({kFlip}, {Dtype::UInt8, {9, 13}}), "of its 1×9×14 uint8, found 9×13 uint8");
        VERIFY_CONTAINS(refusal({kFlip}, {Dtype::UInt8, {14}}), "give it another name");
        VERIFY_CONTAINS(refusal({sized("center_crop", {20})}, {Dtype::Bool, {9, 14}}),
                        "cannot pad a mask of bool");
        VERIFY_CONTAINS(refusal({shrink_mask, kFlip}, {Dtype::UInt8, {9, 14}}),
                        "an earlier transform moved it alone");
        QCOMPARE(refusal({kFlip, shrink_mask}, {Dtype::Bool, {9, 14}}), "nothing was thrown");
    }
};

class PreviewTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void normalisationIsUndoneExactly() {
        Pixels planes(3 * 256);
        std::iota(planes.begin(), planes.end(), 0);
        const Steps steps{kNormalize, kNormalize};
        const Chain chain = chain_for(steps, {Dtype::UInt8, {3, 8, 32}});
        const Picture picture =
            preview(chain.output_type({}), bytes_of(result_of<float>(steps, {3, 8, 32}, planes)), chain, 0);
        QCOMPARE(std::tuple(picture.channels, picture.height, picture.width), std::tuple(3, 8, 32));
        for (int i = 0; i < 3 * 256; ++i) QCOMPARE(picture.pixels[i], i / 3);
    }

    void picturesAreShrunkButNeverEnlarged() {
        const ArrayType type{Dtype::UInt8, {1, 20, 400}};
        const Pixels grey(8000, 90);
        QCOMPARE(plain_preview(type, grey, 1000).pixels, grey);
        QCOMPARE(plain_preview(type, grey, 40).pixels, Pixels(2 * 40, 90));
        QCOMPARE(plain_preview(type, grey, 4).pixels, Pixels(4, 90));
    }

    void otherArraysBecomeHeatMaps() {
        const Picture wrapped = plain_preview<std::int64_t>({Dtype::Int64, {5}}, {-10, 0, 10, 20, 41});
        QCOMPARE(wrapped.width, 3);
        QCOMPARE(wrapped.pixels, (Pixels{0, 50, 100, 150, 255, 0}));
        QCOMPARE(plain_preview<std::uint16_t>({Dtype::Float16, {1, 3}}, {0xBC00, 0, 0x4400}).pixels,
                 (Pixels{0, 51, 255}));
        QCOMPARE(plain_preview<std::uint16_t>({Dtype::BFloat16, {1, 3}}, {0xBF80, 0, 0x4080}).pixels,
                 (Pixels{0, 51, 255}));
        QCOMPARE(plain_preview<double>({Dtype::Float64, {2}}, {1e308, -1e308}).pixels, (Pixels{255, 0}));
        QCOMPARE(plain_preview<float>({Dtype::Float32, {}}, {7}).pixels, (Pixels{128}));
        QCOMPARE(plain_preview<float>({Dtype::Float32, {0}}, {}).pixels, (Pixels{0}));
    }

    void nonFiniteValuesStayRedAfterShrinking() {
        std::vector<float> values(100 * 100, 1);
        values.front() = std::numeric_limits<float>::quiet_NaN();
        values.back() = -std::numeric_limits<float>::infinity();
        QCOMPARE(plain_preview({Dtype::Float32, {100, 100}}, values, 2).pixels,
                 (Pixels{255, 0, 0, 128, 128, 128, 128, 128, 128, 255, 0, 0}));
    }
};

FEEDSCOPE_TEST(ChainTest);
FEEDSCOPE_TEST(PixelKernelStepsTest);
FEEDSCOPE_TEST(MaskTest);
FEEDSCOPE_TEST(PreviewTest);

}  // namespace feedscope::test

#include "chain_test.moc"
