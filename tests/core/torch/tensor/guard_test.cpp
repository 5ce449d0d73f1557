#include <ATen/ops/zeros.h>

#include <cmath>

#include "feedscope/device/array_copies.h"
#include "feedscope/guard/divergence_guard.h"
#include "feedscope/guard/label_guard.h"
#include "feedscope/guard/screening.h"
#include "feedscope/tensor/tensors.h"
#include "feedscope/tensor/training_guard.h"
#include "support/devices.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

template <class T>
at::Tensor tensor_of(const std::vector<T>& values, const Shape& shape) {
    return to_tensor(TensorBlock::from<T>(values, shape));
}

at::Tensor doubles(const std::vector<double>& values) {
    return tensor_of(values, {std::ssize(values)});
}

std::string divergence_of(const at::Tensor& found, const at::Tensor& expected,
                          const DivergenceGuard& guard = DivergenceGuard()) {
    return guard.compare(found, expected).value_or(Divergence{.description = "none"}).description;
}

bool differ(const at::Tensor& first, const at::Tensor& second) {
    return difference({type_of(first), bytes_of(first)}, {type_of(second), bytes_of(second)}).has_value();
}

}  // namespace

// Whether the screening gives that answer on each device.
bool screens_as(const at::Tensor& rows, bool expected, std::int64_t classes = 0, bool is_mask = false) {
    return std::ranges::all_of(list_devices(), [&](const DeviceInfo& info) {
        const std::shared_ptr<Device> device = open_device(info);
        const Screening screening(copy_on_device(host_array_of(rows), *device), *device, classes, is_mask);
        device->mark(Stream::Compute)->wait();
        return screening.is_suspect() == expected;
    });
}

class GuardTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void backendsChangeAtTheirThresholds() {
        for (const bool has_gpu : {false, true}) {
            QCOMPARE(select_backend(999, has_gpu), Backend::Simd);
            QCOMPARE(select_backend(1'000, has_gpu), Backend::ParallelSimd);
            QCOMPARE(select_backend(99'999, has_gpu), Backend::ParallelSimd);
            QCOMPARE(select_backend(100'000, has_gpu), has_gpu ? Backend::Gpu : Backend::ParallelSimd);
        }
    }

    void nanIsToldFromInfInEveryDtype_data() {
        QTest::addColumn<QString>("device");
        for (const char* device : {"cpu", "cuda"}) QTest::newRow(device) << device;
    }
    void nanIsToldFromInfInEveryDtype() {
        QFETCH(QString, device);
        SKIP_WITHOUT_CUDA(device == "cuda");
        const at::TensorOptions options(torch_device(find_device(device.toStdString())));
        for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16, at::kDouble}) {
            const at::Tensor clean = at::zeros({3, 2, 4}, options.dtype(dtype));
            const at::Tensor rows = clean.clone();
            rows[0][1][2] = -INFINITY;
            rows[2][1].fill_(NAN);
            const at::Tensor long_row = at::zeros({200'001}, options.dtype(dtype));
            long_row[200'000] = INFINITY;
            const at::Tensor flags =
                TrainingGuard::screen({clean, rows[0], rows[2], long_row, rows.select(1, 0)}).cpu();
            QVERIFY(to_block(flags).to_vector<bool>() == (std::vector{false, true, true, true, false}));

            const std::vector<NonFinite> found = TrainingGuard::find(rows);
            QCOMPARE(found.size(), 2U);
            QCOMPARE(found[0].describe("x"), "-Inf in x[1, 2]");
            QCOMPARE(found[1].row, 2);
            QCOMPARE(found[1].describe("x"), "NaN in x[1, 0], the first of 4 values that are not finite");
            QCOMPARE(TrainingGuard::check(long_row, "weights", "w").value_or(Violation()).element, 200'000);
        }
        QVERIFY(!TrainingGuard::check(at::zeros({2, 4}, options.dtype(at::kDouble)).fill_(1e308), "loss",
                                      "loss"));
    }

    void divergenceNamesTheWorstElement() {
        const at::Tensor expected = doubles({1, 2, 3, NAN, INFINITY});
        QCOMPARE(divergence_of(doubles({1, 2.000009, 3, NAN, INFINITY}), expected), "none");
        QCOMPARE(divergence_of(expected.to(at::kFloat), expected), "none");
        QCOMPARE(divergence_of(doubles({1.00002, 2.5, 3.25, NAN, INFINITY}), expected),
                 "2.5 against 2 at [1]");
        QCOMPARE(divergence_of(doubles({1.00002, 2, 3, NAN, INFINITY}), expected),
                 "1.00002 against 1 at [0]");
        QCOMPARE(divergence_of(doubles({1, 2.5, 3, NAN, INFINITY}), expected, DivergenceGuard(0.5)), "none");
        QCOMPARE(divergence_of(doubles({1, 99, 3, 0, INFINITY}), expected), "0 against nan at [3]");
        QCOMPARE(divergence_of(doubles({1, 2}), expected), "2 elements against 5");
    }

    void samenessHasNoToleranceButNanEqualsNan() {
        QVERIFY(!differ(doubles({NAN, 1}), doubles({-NAN, 1})));
        QVERIFY(!differ(doubles({}), doubles({})));
        QVERIFY(differ(doubles({1}), doubles({std::nextafter(1.0, 2.0)})));
        QVERIFY(differ(doubles({1, 2}), doubles({1, 2}).reshape({2, 1})));
        QVERIFY(differ(doubles({1, 2}), doubles({1, 2}).to(at::kFloat)));
        QVERIFY(
            differ(tensor_of<std::int64_t>({1LL << 62}, {}), tensor_of<std::int64_t>({(1LL << 62) + 1}, {})));
    }

    void theScreeningSeesAnyElementOfAnyFloat() {
        for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16, at::kFloat, at::kDouble}) {
            const at::Tensor clean = at::zeros({3, 700}, dtype).fill_(6e4);
            QVERIFY(screens_as(clean, false));
            for (const std::int64_t element : {0, 1050, 2099}) {
                const at::Tensor rows = clean.clone();
                rows.view(-1)[element].fill_(element == 0 ? NAN : -INFINITY);
                QVERIFY(screens_as(rows, true));
                QVERIFY(screens_as(rows.t(), true));
                QCOMPARE(find_non_finite(host_array_of(rows.t())).at(0).row, element % 700);
            }
        }
    }

    void labelsMustBeInRangeAndAMaskMustCount() {
        const auto findings = [](std::pair<std::int64_t, bool> rules, const at::Tensor& rows) {
            const auto [classes, is_mask] = rules;
            std::string text;
            for (const BadLabel& bad : find_bad_labels(host_array_of(rows), "y", classes, is_mask))
                text += std::to_string(bad.row) + ": " + bad.message + ". ";
            return screens_as(rows, !text.empty(), classes, is_mask) ? text : "the screening disagrees";
        };
        const at::Tensor labels = tensor_of<std::int64_t>({0, 255, 2}, {3});
        QCOMPARE(findings({3, false}, labels), "1: y is 255, but the classes go from 0 to 2. ");
        QCOMPARE(findings({0, false}, labels.sub(1)), "");
        QCOMPARE(findings({300, false}, labels.sub(100).narrow(0, 0, 2)), "");
        QCOMPARE(findings({300, false}, labels.sub(1)), "0: y is -1, but the classes go from 0 to 299. ");
        const at::Tensor masks = tensor_of<std::uint8_t>({0, 255, 255, 255, 255, 3}, {3, 1, 2});
        QCOMPARE(findings({3, true}, masks.narrow(0, 0, 1)), "");
        QCOMPARE(findings({4, true}, masks), "1: All of y is 255, which a loss ignores. ");
        QCOMPARE(findings({3, true}, masks.narrow(0, 2, 1)),
                 "0: y[0, 1] is 3, but the classes go from 0 to 2. ");
    }
};

FEEDSCOPE_TEST(GuardTest);

}  // namespace feedscope::test

#include "guard_test.moc"
