#include "feedscope/tensor/tensor_stacker.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <c10/core/InferenceMode.h>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/stack_file.h"
#include "feedscope/base/units.h"
#include "feedscope/pick/rng.h"
#include "feedscope/tensor/tensors.h"
#include "support/devices.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Tensors = std::vector<at::Tensor>;

bool same(const at::Tensor& a, const at::Tensor& b) {
    return a.dtype() == b.dtype() && a.equal(b);
}

Tensors distinct(std::int64_t count, at::IntArrayRef sizes) {
    const at::Tensor first = at::arange(at::ones(sizes).numel(), at::kInt).view(sizes);
    Tensors tensors(count);
    for (std::int64_t i = 0; i < count; ++i) tensors[i] = first.add(i * first.numel());
    return tensors;
}

std::string_view strategy(const StackOptions& options, std::int64_t count, std::int64_t elements) {
    return name_of(TensorStacker(options).strategy_for(Tensors(count, at::ones({elements}))));
}

// Dense, strided, offset, transposed or broadcast.
at::Tensor random_tensor(std::vector<std::int64_t> sizes, at::ScalarType dtype, std::uint64_t form,
                         const at::Generator& generator) {
    const auto made = [&](at::IntArrayRef of) { return at::randint(100, of, generator).to(dtype); };
    const std::vector<std::int64_t> wanted = sizes;
    if (sizes.empty() || form == 0) return made(sizes);
    if (form == 1) {
        sizes.push_back(2);
        return made(sizes).select(-1, 1);
    }
    if (form == 2) {
        ++sizes.front();
        return made(sizes).slice(0, 1);
    }
    if (form == 3) {
        std::swap(sizes.front(), sizes.back());
        return made(sizes).transpose(0, -1);
    }
    sizes.back() = 1;
    return made(sizes).expand(wanted);
}

}  // namespace

class TensorStackerTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void twoVectorsAlongOneGiveColumns() {
        const Tensors rows{at::tensor({1, 2, 3}), at::tensor({4, 5, 6})};
        QVERIFY(same(TensorStacker().stack(rows, 1), at::tensor({1, 4, 2, 5, 3, 6}).view({3, 2})));
        QVERIFY(same(TensorStacker().stack(rows), at::tensor({1, 2, 3, 4, 5, 6}).view({2, 3})));
    }

    void everyStrategyEqualsLibTorch() {
        constexpr std::array kDtypes{at::kFloat,        at::kHalf,         at::kDouble, at::kBFloat16,
                                     at::kChar,         at::kShort,        at::kInt,    at::kLong,
                                     at::kByte,         at::kUInt16,       at::kBool,   at::kUInt32,
                                     at::kComplexFloat, at::kComplexDouble};
        const Scratch scratch;
        const at::Generator generator = at::detail::createCPUGenerator(7);
        Rng rng(7);
        std::map<StackStrategy, int> tried;
        for (int trial = 0; trial < 600; ++trial) {
            std::vector<std::int64_t> sizes(rng.below(5));
            for (std::int64_t& size : sizes) size = static_cast<std::int64_t>(rng.below(6));
            if (!sizes.empty() && trial % 4 == 0) sizes[rng.below(sizes.size())] = 1777;
            const at::ScalarType dtype = kDtypes[rng.below(kDtypes.size())];
            const bool mixed = rng.bernoulli(0.3);
            Tensors tensors(1 + rng.below(12));
            for (at::Tensor& tensor : tensors)
                tensor = random_tensor(sizes, dtype, mixed ? rng.below(5) : 0, generator);

            const TensorStacker stacker({.parallel = rng.bernoulli(0.8),
                                         .memory_mapping = rng.bernoulli(0.2),
                                         .mapped_tensors = 0,
                                         .mapping_folder = scratch.path()});
            ++tried[stacker.strategy_for(tensors)];
            for (std::int64_t dim = -std::ssize(sizes) - 1; dim <= std::ssize(sizes); ++dim) {
                QVERIFY2(same(stacker.stack(tensors, dim), at::stack(tensors, dim)),
                         qPrintable(QString("trial %1, dim %2").arg(trial).arg(dim)));
            }
        }
        for (const auto each :
             {StackStrategy::Sequential, StackStrategy::Parallel, StackStrategy::MemoryMapped}) {
            QCOMPARE_GT(tried[each], 20);
        }
    }

    void threadsMayPartInTheMiddleOfARun() {
        const Tensors tensors = distinct(7, {3, 101, 499});
        QCOMPARE(TensorStacker().strategy_for(tensors), StackStrategy::Parallel);
        for (const std::int64_t dim : {0, 1, 2, 3})
            QVERIFY(same(TensorStacker().stack(tensors, dim), at::stack(tensors, dim)));
    }

    void theResultIsACopyEvenOfOneTensor() {
        const at::Tensor only = at::ones({3});
        TensorStacker().stack({only}).zero_();
        QVERIFY(same(only, at::ones({3})));
    }

    void lazyConjugatesAndInferenceTensorsAreResolved() {
        const c10::InferenceMode inference;
        const Tensors tensors(8, at::full({20'000}, c10::complex<double>(1, 2)).conj());
        QCOMPARE(TensorStacker().strategy_for(tensors), StackStrategy::Parallel);
        QVERIFY(same(TensorStacker().stack(tensors), at::full({8, 20'000}, c10::complex<double>(1, -2))));
    }

    void gradientsFlowThrough() {
        const at::Tensor weight = at::ones({2}).requires_grad_();
        const Tensors tensors{at::ones({2}), weight, weight};
        QCOMPARE(name_of(TensorStacker().strategy_for(tensors)), "libtorch");
        TensorStacker().stack(tensors).sum().backward();
        QVERIFY(same(weight.grad(), at::full({2}, 2.0)));
    }

    void thresholdsChooseTheStrategy() {
        QCOMPARE(strategy({}, 5, 1001), "parallel");
        QCOMPARE(strategy({}, 4, 1001), "sequential");
        QCOMPARE(strategy({}, 5, 1000), "sequential");
        QCOMPARE(strategy({.parallel = false}, 5, 1001), "sequential");
        QCOMPARE(strategy({.parallel_tensors = 1, .parallel_elements = 10}, 2, 500), "parallel");
        QCOMPARE(strategy({.parallel_tensors = 1, .parallel_elements = 10}, 2, 499), "sequential");
        QCOMPARE(strategy({}, 101, 1), "sequential");
        QCOMPARE(strategy({.memory_mapping = true}, 100, 1), "sequential");
        QCOMPARE(strategy({.memory_mapping = true}, 101, 1), "memory-mapped");

        TensorStacker stacker;
        stacker.set_options({.memory_mapping = true, .mapped_tensors = 1});
        QCOMPARE(stacker.strategy_for(distinct(2, {1})), StackStrategy::MemoryMapped);
    }

    void mistakesNameBothTensors() {
        const auto refusal = [](const Tensors& tensors, std::int64_t dim = 0) {
            return message_of<LayoutError>([&] { TensorStacker().stack(tensors, dim); });
        };
        const at::Tensor matrix = at::ones({2, 3});
        VERIFY_CONTAINS(refusal({}), "at least one tensor");
        VERIFY_CONTAINS(refusal({matrix, matrix, matrix.t()}),
                        "tensor 2 is 3×2 float32, but tensor 0 is 2×3 float32");
        VERIFY_CONTAINS(refusal({matrix, matrix.to(at::kLong)}), "tensor 1 is 2×3 int64, but tensor 0 is");
        VERIFY_CONTAINS(refusal({matrix, matrix.to(at::kMeta)}), "tensor 1 is 2×3 float32 on meta");
        VERIFY_CONTAINS(refusal({matrix, {}}), "tensor 1 is undefined");
        VERIFY_CONTAINS(refusal({matrix}, 3), "expected a dim from -3 to 2, found 3");
        VERIFY_CONTAINS(refusal({matrix}, -4), "found -4");
    }

    void aMappedResultIsNotResidentAndOutlivesTheStacker() {
        const Scratch scratch;
        Tensors tensors(128);
        for (int i = 0; i < 128; ++i) tensors[i] = at::full({1}, i, at::kByte).expand({16, 64 * kKiB});
        for (const std::int64_t dim : {0, 1}) {
            const std::int64_t before = process_memory();
            const at::Tensor result =
                TensorStacker({.memory_mapping = true, .mapping_folder = scratch / "new"})
                    .stack(tensors, dim);
            QCOMPARE_LT(process_memory() - before, 64 * kMiB);
            QCOMPARE(result.numel(), 128 * kMiB);
            VERIFY_CONTAINS(read_file("/proc/self/maps"), (scratch / "new").string());
            QVERIFY(std::filesystem::is_empty(scratch / "new"));
            for (const int i : {0, 77, 127}) QVERIFY(same(result.select(dim, i), tensors[i]));
        }
        QVERIFY(read_file("/proc/self/maps").find(scratch.path()) == std::string::npos);
    }

    void aMappedResultIsRightWhereRowsExceedTheWindow() {
        const Scratch scratch;
        const TensorStacker stacker(
            {.memory_mapping = true, .mapped_tensors = 2, .mapping_folder = scratch.path()});
        const Tensors tensors = distinct(3, {2, 7, kMiB / 8});
        for (const std::int64_t dim : {1, 2, 3})
            QVERIFY(same(stacker.stack(tensors, dim), at::stack(tensors, dim)));
    }

    void aMappedResultWithoutRoomIsAnError() {
        const Scratch scratch;
        const auto failure = [](const std::filesystem::path& folder, std::int64_t elements) {
            const TensorStacker stacker({.memory_mapping = true, .mapping_folder = folder});
            const Tensors tensors(128, at::ones({1}).expand({elements}));
            return message_of<FileError>([&] { stacker.stack(tensors); });
        };
        VERIFY_CONTAINS(failure(scratch.path(), kGiB * kMiB), scratch.path().string() + ": it needs");
        scratch.write("file", "");
        VERIFY_CONTAINS(failure(scratch / "file", 1), (scratch / "file").string());
    }

    void aNamedStackHasItsHeaderAndNoUnusedRoom() {
        const Scratch scratch;
        StackFile stack = StackFile::in_file(scratch / "rows", 4, 5);
        stack.append(std::as_bytes(std::span("acbd", 4)));
        VERIFY_CONTAINS(message_of<LayoutError>([&] { stack.append(std::vector<std::byte>(2)); }),
                        "room for 1 more");
        std::move(stack).finish("head");
        QCOMPARE(read_file(scratch / "rows"), "headacbd");
    }

    void aFileThatIsCutShortIsAnErrorAndNoSignal() {
        const Scratch scratch;
        StackFile stack = StackFile::in_file(scratch / "rows", 0, 10000);
        std::filesystem::resize_file(scratch / "rows", 1);
        VERIFY_CONTAINS(message_of<FileError>([&] { stack.append(std::vector<std::byte>(9000)); }),
                        "rows: another program has cut it short");
    }

    void tensorsOnAGpuStayThere() {
        SKIP_WITHOUT_CUDA(true);
        const Tensors on_host = distinct(101, {3});
        Tensors tensors = on_host;
        for (at::Tensor& tensor : tensors) tensor = tensor.cuda();
        const TensorStacker stacker({.memory_mapping = true});
        QCOMPARE(name_of(stacker.strategy_for(tensors)), "gpu");
        QVERIFY(stacker.stack(tensors, 1).is_cuda());
        QVERIFY(same(stacker.stack(tensors, 1).cpu(), at::stack(on_host, 1)));
    }
};

FEEDSCOPE_TEST(TensorStackerTest);

}  // namespace feedscope::test

#include "tensor_stacker_test.moc"
