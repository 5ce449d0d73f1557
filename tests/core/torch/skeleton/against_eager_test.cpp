#include <ATen/Parallel.h>

#include <QScopeGuard>

#include "feedscope/skeleton/passes.h"
#include "support/test_registry.h"
#include "tensor_checks.h"

namespace feedscope::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// One expression, made both ways.
struct Twin {
    Promise lazy;
    at::Tensor eager;
};

template <class Operator, class... Twins>
Twin both(const Operator& apply, const Twins&... twins) {
    return {apply(twins.lazy...), apply(twins.eager...)};
}

template <class Values>
auto one_of(Rng& rng, const Values& values) {
    return values[rng.below(values.size())];
}

double random_scalar(Rng& rng) {
    return one_of(rng,
                  std::array{0.0, -0.0, 1.0, -1.0, 2.0, -4.0, 0.5, 0.25, 3.0, 0.1, -1.7, 255.0, 1e20, 1e-20});
}

Twin random_scalar_step(Rng& rng, const Twin& a) {
    const double c = random_scalar(rng);
    switch (rng.below(8)) {
        case 0: return both([&](const auto& x) { return x + c; }, a);
        case 1: return both([&](const auto& x) { return x - c; }, a);
        case 2: return both([&](const auto& x) { return c - x; }, a);
        case 3: return both([&](const auto& x) { return x / c; }, a);
        case 4: return both([&](const auto& x) { return c / x; }, a);
        case 5: return both([&](const auto& x) { return -x; }, a);
        default: return both([&](const auto& x) { return c * x; }, a);
    }
}

Twin random_step(Rng& rng, const Twin& a, const Twin& b) {
    switch (rng.below(12)) {
        case 0: return both(std::plus(), a, b);
        case 1: return both(std::minus(), a, b);
        case 2: return both(std::multiplies(), a, b);
        case 3: return both(std::divides(), a, b);
        case 4: return both([](const auto& x) { return log2(x); }, a);
        case 5: return both([](const auto& x) { return exp(x); }, a);
        case 6: return both([](const auto& x) { return sqrt(x); }, a);
        case 7: {
            const double low = 0.1 + random_scalar(rng);
            return both([&](const auto& x) { return clamp(x, low, 2.5); }, a);
        }
        default: return random_scalar_step(rng, a);
    }
}

// The same values, laid out in one of several ways.
at::Tensor with_random_strides(Rng& rng, const at::Tensor& dense) {
    if (dense.dim() == 0 || rng.bernoulli(0.5)) return dense;
    if (rng.bernoulli(0.5)) return dense.transpose(0, -1).contiguous().transpose(0, -1);
    std::vector<std::int64_t> wider = dense.sizes().vec();
    const std::int64_t step = rng.bernoulli(0.5) ? 2 : 1;
    wider.back() = step * wider.back() + 1;
    return dense.new_empty(wider).slice(-1, 1, std::nullopt, step).copy_(dense);
}

at::Tensor hard_values(Dtype dtype) {
    std::vector<double> values{0,        kInfinity, kNan,    1,        3,    0.1,  1.7,    1e-45,
                               4e-45,    7e-42,     1e-38,   1e-20,    1e20, 1e38, 3.4e38, 5e-324,
                               1.5e-323, 1e-308,    1.7e308, 16777215, 88.7, 103,  709.7,  745};
    for (std::size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
    return tensor_of(values, {std::ssize(values)}, dtype);
}

}  // namespace

class AgainstEagerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void randomSkeletonsAgree_data() { add_torch_devices(); }
    void randomSkeletonsAgree() {
        FETCH_DEVICE(place);
        for (int seed = 0; seed < 1500; ++seed) {
            Rng rng(seed);
            const auto rows = static_cast<std::int64_t>(rng.below(9));
            const auto columns = static_cast<std::int64_t>(rng.below(seed % 10 == 0 ? 1500 : 40));
            const std::array shapes{Shape{rows, columns}, Shape{rows, columns}, Shape{columns},
                                    Shape{rows, 1},       Shape{2, 1, columns}, Shape{}};
            std::vector<Slot> slots;
            std::vector<at::Tensor> inputs;
            std::vector<Twin> made;
            for (auto count = 1 + rng.below(3); count > 0; --count) {
                const Dtype dtype = rng.bernoulli(0.8) ? Dtype::Float32 : Dtype::Float64;
                slots.emplace_back(one_of(rng, shapes), dtype);
                inputs.push_back(with_random_strides(
                    rng, random_tensor(rng, slots.back().type().shape, dtype, -1, 3).to(place)));
                const Twin leaf{slots.back(), inputs.back()};
                made.push_back(leaf);
                if (made.size() > 1) made.push_back(both(std::plus(), made[made.size() - 2], leaf));
            }
            for (auto steps = rng.below(12); steps > 0; --steps)
                made.push_back(random_step(rng, made.back(), one_of(rng, made)));

            const at::Tensor found = made.back().lazy.into_skeleton(slots).run(inputs);
            QVERIFY2(is_close(found, made.back().eager, 1e-6, 3e-45), std::to_string(seed).c_str());
        }
    }

    // Both by our kernel and by the operators that a GPU runs.
    void foldingChangesNoBit() {
        for (int seed = 0; seed < 2000; ++seed) {
            Rng rng(seed);
            const at::Tensor input = hard_values(seed % 2 == 0 ? Dtype::Float32 : Dtype::Float64);
            const Slot x = Slot::like(input);
            Twin chain{x, input};
            for (auto steps = 2 + rng.below(6); steps > 0; --steps) chain = random_scalar_step(rng, chain);
            const Skeleton skeleton = chain.lazy.into_skeleton({x});
            QVERIFY2(is_same(skeleton.run({input}), chain.eager), std::to_string(seed).c_str());
            at::Tensor unfused = input.clone();
            skeleton::run_unfused(skeleton.program(), {&input, 1}, unfused);
            QVERIFY2(is_same(unfused, chain.eager), std::to_string(seed).c_str());
        }
    }

    void theOperatorsThatAGpuRunsGiveEagersBits() {
        for (int seed = 0; seed < 300; ++seed) {
            Rng rng(seed);
            const at::Tensor input = random_tensor(rng, {30});
            const Slot x = Slot::like(input);
            std::vector<Twin> made{{x, input}};
            for (int step = 0; step < 8; ++step)
                made.push_back(random_step(rng, made.back(), one_of(rng, made)));
            at::Tensor unfused = input.clone();
            skeleton::run_unfused(made.back().lazy.into_skeleton({x}).program(), {&input, 1}, unfused);
            QVERIFY2(is_same(unfused, made.back().eager), std::to_string(seed).c_str());
        }
    }

    void hardValuesAgree_data() { add_torch_devices(); }
    void hardValuesAgree() {
        FETCH_DEVICE(place);
        for (const Dtype dtype : {Dtype::Float32, Dtype::Float64}) {
            const at::Tensor row = hard_values(dtype).to(place);
            const Twin x{row, row};
            const Twin y{row.unsqueeze(1), row.unsqueeze(1)};
            for (const Twin& twin :
                 {both(std::plus(), x, y), both(std::minus(), x, y), both(std::multiplies(), x, y),
                  both(std::divides(), x, y), both([](const auto& v) { return log2(v); }, x),
                  both([](const auto& v) { return exp(v); }, x),
                  both([](const auto& v) { return sqrt(v); }, x),
                  both([](const auto& v) { return clamp(v, -1, kInfinity); }, x),
                  both([](const auto& v) { return clamp(v, 2, 1); }, x),
                  both([](const auto& v) { return clamp(v, kNan, 1); }, x)}) {
                QVERIFY(is_close(twin.lazy.materialize(), twin.eager));
            }
        }
    }

    void cancellationDoesNotMagnifyOurOwnFunctions() {
        Rng rng(1);
        const at::Tensor input = random_tensor(rng, {20'000}, Dtype::Float32, 0.99, 1.01);
        const Slot x = Slot::like(input);
        const auto check = [&](bool calls_libtorch, const auto& chain) {
            const Skeleton skeleton = chain(x).into_skeleton({x});
            const std::vector<Instruction>& code = skeleton.program().code;
            QCOMPARE(std::any_of(code.begin(), code.end(),
                                 [](const Instruction& each) { return each.is_sensitive; }),
                     calls_libtorch);
            QVERIFY(is_close(skeleton.run({input}), chain(input)));
        };
        check(true, [](const auto& v) { return exp(v) - 2.718; });
        check(true, [](const auto& v) { return log2(v * 3) + -1.585; });
        check(true, [](const auto& v) { return log2(sqrt(v)); });
        check(true, [](const auto& v) { return exp(sqrt(v) * 80); });
        check(false, [](const auto& v) { return log2(v + 1) * 0.5; });
        check(false, [](const auto& v) { return 1 / (1 + exp(-v)); });
    }

    void threadsShareStridedInputs() {
        const int threads_before = at::get_num_threads();
        const auto restore = qScopeGuard([&] { at::set_num_threads(threads_before); });
        at::set_num_threads(3);
        Rng rng(1);
        const at::Tensor turned = random_tensor(rng, {37, 3, 1001}).permute({1, 2, 0});
        const at::Tensor column = random_tensor(rng, {1001, 1});
        const at::Tensor repeated = random_tensor(rng, {37}).expand({3, 1001, 37});
        QVERIFY(is_same((Promise(turned) * column - repeated).materialize(), turned * column - repeated));
    }

    void productsAndSumsAgree_data() { add_torch_devices(); }
    void productsAndSumsAgree() {
        FETCH_DEVICE(place);
        Rng rng(1);
        const auto random = [&](const Shape& shape) {
            return with_random_strides(rng, random_tensor(rng, shape).to(place));
        };
        for (const std::int64_t inner : {0, 1, 4}) {
            for (const Shape& left :
                 {Shape{inner}, Shape{3, inner}, Shape{0, inner}, Shape{2, 1, 3, inner}}) {
                const at::Tensor a = random(left);
                for (const Shape& right : {Shape{inner}, Shape{inner, 5}, Shape{6, inner, 2}}) {
                    const at::Tensor b = random(right);
                    const Promise product = matmul(Promise(a) + 1, b);
                    QVERIFY(is_close(product.materialize(), at::matmul(a + 1, b)));
                    QVERIFY(is_close((sum_axis(product, -1) * 2).materialize(),
                                     at::matmul(a + 1, b).sum(-1) * 2));
                }
                for (std::int64_t axis = -a.dim(); axis < a.dim(); ++axis)
                    QVERIFY(is_close(sum_axis(a, axis).materialize(), a.sum(axis)));
            }
        }
    }
};

FEEDSCOPE_TEST(AgainstEagerTest);

}  // namespace feedscope::test

#include "against_eager_test.moc"
