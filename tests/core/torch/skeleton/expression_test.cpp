#include <fmt/format.h>
#include <hwy/targets.h>

#include <QScopeGuard>
#include <set>

#include "feedscope/augment/kernels/cpu_kernels.h"
#include "feedscope/augment/preview.h"
#include "feedscope/elementwise/formula_program.h"
#include "feedscope/loader/data_loader.h"
#include "support/devices.h"
#include "support/gpu_threads.h"
#include "support/test_registry.h"
#include "tensor_checks.h"

namespace feedscope::test {
namespace {

using Bytes = std::vector<std::byte>;
using Steps = std::vector<StepSettings>;

const StepSettings kFlip{"horizontal_flip"};
const StepSettings kCrop{"random_resized_crop", {{"size", {7}}}};
const StepSettings kNormalize{"normalize", {{"mean", {0.4, 0.5, 0.6}}, {"std", {0.2}}}};

StepSettings expression(std::string value, std::string field = "") {
    return {.op = "expression", .field = std::move(field), .value = std::move(value)};
}

Chain chain_for(const Steps& steps, const ArrayType& type, bool has_extent = false) {
    return {steps, {{{"image", type, has_extent}}}, 0, compile_formulas};
}

// As floats, these hold NaNs, infinities and denormals too.
Bytes random_bytes(Rng& rng, std::int64_t count) {
    Bytes bytes(count);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(rng.next_u64());
    return bytes;
}

std::string random_formula(Rng& rng, int depth) {
    if (depth == 0) return "x";
    constexpr std::array kForms{"({0} + {1})",     "({0} - {1})",       "{0} * {1}", "{0} / {1}",
                                "log2({0})",       "exp({0} / 50)",     "sqrt({0})", "(3 / {0})",
                                "({0} * 0.3 - 9)", "clamp({0}, -2, 90)"};
    const std::string a = random_formula(rng, depth - 1);
    const std::string b = random_formula(rng, static_cast<int>(rng.below(depth)));
    return fmt::format(fmt::runtime(kForms[rng.below(kForms.size())]), a, b);
}

// The name of the first path whose bytes are not the reference's, or nothing.
std::string path_that_differs(const Chain& chain, const PickKey& key, Extent extent, const Bytes& input) {
    const Bytes expected = chain.reference(key, extent, input.data());
    if (std::ssize(expected) != chain.output_type(extent).bytes()) return "output_type";
    std::vector<Pass> passes;
    chain.plan(key, extent, passes);

    KernelScratch scratch;
    const auto restore = qScopeGuard([] { hwy::SetSupportedTargetsForTest(0); });
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        Bytes output(expected.size() + 64);
        run_passes(passes, input.data(), output.data(), scratch);
        Bytes with_margin = expected;
        with_margin.resize(output.size());
        if (output != with_margin) return hwy::TargetName(target);
    }

    Bytes from = input;
    for (const Pass& pass : passes) {
        if (pass.input_bytes() != std::ssize(from)) return "input_bytes";
        Bytes to(pass.output_bytes());
        Bytes gpu_scratch(scratch_bytes(kernel_row(pass)));
        run_as_gpu_threads(pass, from.data(), to.data(), gpu_scratch.data());
        from = std::move(to);
    }
    return from == expected ? "" : "CUDA";
}

class NoisySamples final : public SampleReader {
public:
    std::int64_t size() const noexcept override { return 24; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return std::to_string(index); }
    Extent extent(std::int64_t index) const override {
        return {static_cast<std::int32_t>(9 + index % 5), static_cast<std::int32_t>(9 + index % 7)};
    }
    void read(std::int64_t index, SampleBuffer& buffer) const override {
        buffer.extent = extent(index);
        Rng rng(index);
        const Bytes bytes = random_bytes(rng, layout_.bytes_at(buffer.extent));
        std::copy(bytes.begin(), bytes.end(), buffer.reserve(std::ssize(bytes)));
    }

private:
    SampleLayout layout_{{{"image", {Dtype::UInt8, {3}}, true},
                          {"count", {Dtype::Int16, {}}},
                          {"plain", {Dtype::Int8, {3}}},
                          {"exact", {Dtype::Float64, {5}}}}};
};

Steps steps_on_three_fields() {
    StepSettings off = kFlip;
    off.enabled = false;
    return {expression("x + 1"),       off,        expression("sqrt(x)", "count"),
            expression("log2(x * 3)"), kCrop,      kFlip,
            expression("exp(-x) - x"), kNormalize, expression("1 / x", "exact")};
}

}  // namespace

class ExpressionStepTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyDtypeAndRankIsTakenUnscaled() {
        Rng rng(1);
        for (std::size_t index = 0; index < kDtypeFacts.size(); ++index) {
            for (const Shape& shape :
                 {Shape{}, Shape{3001}, Shape{2, 9}, Shape{5, 2, 3}, Shape{2, 1, 3, 7}}) {
                const ArrayType type{static_cast<Dtype>(index), shape};
                Bytes input = random_bytes(rng, type.bytes());
                for (std::byte& byte : input) byte &= std::byte(type.dtype == Dtype::Bool ? 1 : 0xFF);
                const Chain chain = chain_for({expression("(x - 3) / 7")}, type);
                QCOMPARE(path_that_differs(chain, {}, {}, input), "");

                const at::Tensor stored = to_tensor({input, type});
                const at::Tensor values = type.dtype == Dtype::Float64 ? stored : stored.to(at::kFloat);
                QVERIFY2(is_same(to_tensor({chain.reference({}, {}, input.data()), chain.output_type({})}),
                                 (values - 3) / 7),
                         type.to_string().c_str());
            }
        }
    }

    void everyPathGivesTheReferencesBytesInAnyChain() {
        const StepSettings padded{"random_crop", {{"size", {6}}, {"padding", {4}}}};
        const Steps others{kFlip, kCrop, kNormalize, padded};
        for (int seed = 0; seed < 400; ++seed) {
            Rng rng(seed);
            const Dtype dtype =
                std::array{Dtype::UInt8, Dtype::UInt8, Dtype::Float32, Dtype::Float64}[seed % 4];
            Steps steps(1 + rng.below(5));
            for (StepSettings& step : steps) {
                step = dtype == Dtype::Float64 || rng.bernoulli(0.5) ? expression(random_formula(rng, 3))
                                                                     : others[rng.below(others.size())];
            }
            const Chain chain = chain_for(steps, {dtype, {3}}, true);
            std::set<std::size_t> pass_counts;
            for (int sample = 0; sample < 3; ++sample) {
                const Extent extent{static_cast<std::int32_t>(1 + rng.below(20)),
                                    static_cast<std::int32_t>(1 + rng.below(40))};
                const Bytes input = random_bytes(rng, 3 * size_of(dtype) * extent.height * extent.width);
                const std::string path = path_that_differs(chain, {3 * seed + sample}, extent, input);
                QVERIFY2(path.empty(), (path + " differs in case " + std::to_string(seed)).c_str());
                std::vector<Pass> passes;
                chain.plan({3 * seed + sample}, extent, passes);
                pass_counts.insert(passes.size());
            }
            QCOMPARE(pass_counts.size(), 1U);
        }
    }

    void composingChangesNoByte() {
        for (int seed = 0; seed < 100; ++seed) {
            Rng rng(seed);
            const ArrayType type{Dtype::Float32, {200}};
            const Steps steps{expression(random_formula(rng, 3)), expression(random_formula(rng, 3))};
            const Bytes input = random_bytes(rng, type.bytes());
            const Bytes halfway = chain_for({steps[0]}, type).reference({}, {}, input.data());
            QVERIFY(chain_for(steps, type).reference({}, {}, input.data()) ==
                    chain_for({steps[1]}, type).reference({}, {}, halfway.data()));
        }
    }

    void consecutiveExpressionsAreOneProgram() {
        const Recipe recipe(std::make_shared<NoisySamples>(), steps_on_three_fields(), OnError::Stop);
        const std::vector<Recipe::Expressions> fields = recipe.expressions(DeviceKind::Cpu);
        QCOMPARE(fields.size(), 3U);
        QCOMPARE(fields[0].to_string(),
                 "image: 3 expressions compiled into 2 programs of 5 operations, on simd");
        QCOMPARE(recipe.expressions(DeviceKind::Cuda)[2].to_string(),
                 "exact: 1 expression compiled into 1 program of 1 operation, on gpu");

        std::vector<Pass> passes;
        recipe.outputs()[0].chain.plan({}, {9, 9}, passes);
        QCOMPARE(passes.size(), 4U);
        const std::vector<DrawnTransform> shown = recipe.outputs()[0].chain.describe({}, {9, 9});
        QCOMPARE(shown[1].index, 3U);
        QVERIFY(shown[1].parameters == DrawnParameters({{"value", "log2(x * 3)"}}));
        QCOMPARE(shown[1].output.to_string(), "3×9×9 float32");
    }

    void aLoaderDeliversTheReference_data() {
        QTest::addColumn<QString>("device");
        for (const char* device : {"cpu", "emulated", "cuda"}) QTest::newRow(device) << device;
    }
    void aLoaderDeliversTheReference() {
        QFETCH(QString, device);
        SKIP_WITHOUT_CUDA(device == "cuda");
        const auto samples = std::make_shared<NoisySamples>();
        DataLoader loader = DataLoader::from_reader(samples)
                                .device(device.toStdString())
                                .steps(steps_on_three_fields())
                                .vram(Budget::bytes(kMiB))
                                .batch_size(6)
                                .workers(3)
                                .augment(2)
                                .build();
        SampleBuffer sample;
        int rows = 0;
        for (const Batch& batch : loader.epoch(0)) {
            for (std::int64_t row = 0; row < std::ssize(batch.keys()); ++row, ++rows) {
                samples->read(batch.keys()[row].sample, sample);
                for (std::size_t field = 0; field < batch.size(); ++field) {
                    const Bytes expected = loader.recipe().reference(field, batch.keys()[row],
                                                                     sample.bytes.data(), sample.extent);
                    QVERIFY(std::equal(expected.begin(), expected.end(), bytes_of(batch[field][row].cpu())));
                }
            }
        }
        QCOMPARE(rows, 48);
    }

    void theFiniteGuardAndPreviewsKnowOfIt() {
        const ArrayType type{Dtype::UInt8, {1, 1, 4}};
        const StepSettings normalize{"normalize", {{"mean", {0}}, {"std", {1}}}};
        const Chain chain = chain_for({normalize, expression("log2(x * 255)")}, type);
        QVERIFY(!chain.always_finite());
        const Bytes input{std::byte{0}, std::byte{1}, std::byte{2}, std::byte{32}};
        const Picture picture =
            preview(chain.output_type({}), chain.reference({}, {}, input.data()).data(), chain, 0);
        QVERIFY(picture.pixels == std::vector<std::uint8_t>({255, 0, 0, 0, 0, 0, 51, 51, 51, 255, 255, 255}));
    }

    void whatCannotRunIsRefusedByItsStep() {
        const auto refusal = [](const Steps& steps, Dtype dtype) {
            return message_of<ConfigError>([&] { chain_for(steps, {dtype, {4, 4}}); });
        };
        VERIFY_CONTAINS(refusal({kFlip, expression("x +")}, Dtype::UInt8),
                        "transform.1: value of expression, at character 4");
        VERIFY_CONTAINS(refusal({expression("x"), kFlip}, Dtype::Float64), "transform.1 (horizontal_flip)");
        QCOMPARE(refusal({expression("x"), kFlip}, Dtype::Int64), "nothing was thrown");

        // Every term of the sum waits for the product.
        const auto holding = [](int values) {
            std::vector<std::string> terms;
            terms.reserve(values);
            for (int i = 1; i <= values; ++i) terms.push_back(fmt::format("(x+{})", i));
            return Steps{expression(fmt::format("({})/({})", fmt::join(terms, "+"), fmt::join(terms, "*")))};
        };
        QCOMPARE(refusal(holding(kMostRowRegisters - 1), Dtype::UInt8), "nothing was thrown");
        VERIFY_CONTAINS(refusal(holding(kMostRowRegisters), Dtype::UInt8),
                        "at most 32 values at once, found 33");
    }
};

FEEDSCOPE_TEST(ExpressionStepTest);

}  // namespace feedscope::test

#include "expression_test.moc"
