#include <ATen/Parallel.h>

#include <QScopeGuard>
#include <atomic>
#include <optional>
#include <thread>

#include "support/devices.h"
#include "support/test_registry.h"
#include "tensor_checks.h"

namespace feedscope::test {
namespace {

template <class Exception, class Action>
Exception thrown_by(const Action& action) {
    try {
        action();
    } catch (const Exception& error) {
        return error;
    }
    throw std::logic_error("nothing was thrown");
}

template <class Chain>
std::int64_t operations_in(const Chain& chain) {
    const Slot x({4});
    return chain(x).into_skeleton({x}).counts().operations;
}

}  // namespace

class SkeletonTest : public QObject {
    Q_OBJECT

    Rng rng_{1};

private Q_SLOTS:
    void knownExpressionsGiveKnownNumbers_data() { add_torch_devices(); }
    void knownExpressionsGiveKnownNumbers() {
        FETCH_DEVICE(place);
        for (const Dtype dtype : {Dtype::Float32, Dtype::Float64}) {
            const auto of = [&](const std::vector<double>& values, const Shape& shape) {
                return tensor_of(values, shape, dtype).to(place);
            };
            const Slot s({4}, dtype);
            QVERIFY(is_same(((s + s) * 0.5 + 1).into_skeleton({s}).run({of({0, 1, 2, 3}, {4})}),
                            of({1, 2, 3, 4}, {4})));

            const Slot a({2, 3}, dtype);
            const Slot b({3, 2}, dtype);
            const Slot c({2, 2}, dtype);
            const at::Tensor left = of({0, 1, 2, 3, 4, 5}, {2, 3});
            const at::Tensor right = of({0, 1, 2, 3, 4, 5}, {3, 2});
            QVERIFY(is_same(sum_axis(matmul(a, b), 0).into_skeleton({a, b}).run({left, right}),
                            of({38, 53}, {2})));
            QVERIFY(is_same(((matmul(a, b) + c) * 2)
                                .into_skeleton({a, b, c})
                                .run({left, right, of({1, 1, 1, 1}, {2, 2})}),
                            of({22, 28, 58, 82}, {2, 2})));
        }
    }

    void aPromiseIsComputedOnlyWhenMaterialized() {
        const at::Tensor values = tensor_of({1, 2}, {2});
        const Promise promise = 1 - Promise(values) * values / 2;
        values.mul_(2);
        QVERIFY(is_same(promise.materialize(), tensor_of({-1, -7}, {2})));
        static_assert(std::is_same_v<decltype(values * 2.0 + values), at::Tensor>);

        values.resize_({3});
        VERIFY_CONTAINS(message_of<LayoutError>([&] { promise.materialize(); }),
                        "to stay 2 float32, found 3 float32");
    }

    void tensorsAndScalarsGoOnEitherSide() {
        const at::Tensor t = random_tensor(rng_, {3});
        const at::Tensor input = random_tensor(rng_, {2, 3});
        const auto chain = [&](const auto& x) {
            return ((t + x) * (x - t) + (t - x) / (x + t) - (t * x) / (x / t) + (t / x) * (x * t)) +
                   ((3 + x) * (x - 3) + (3 - x) / (x + 3) - (3 * x) / (x / 3) + (3 / x) * (-x * 3));
        };
        const Slot x({2, 3});
        QVERIFY(is_same(chain(x).into_skeleton({x}).run({input}), chain(input)));
    }

    void inputsComeInTheDeclaredOrder() {
        const Slot a({1});
        const Slot b = a.clone();
        QVERIFY(b.type() == a.type());
        QCOMPARE((a - b).into_skeleton({b, a}).run({tensor_of({1}, {1}), tensor_of({5}, {1})}).item<float>(),
                 4);
    }

    void theWrongSlotsAreRefused() {
        const Slot a({2, 3});
        const Slot b = a.clone();
        VERIFY_CONTAINS(message_of<NotSameSlot>([&] { (a * 2).into_skeleton({b}); }),
                        "slot 0: expected one of the expression's slots, found a slot of 2×3 float32 that it "
                        "does not use");
        VERIFY_CONTAINS(message_of<NotSameSlot>([&] { (a + b).into_skeleton({a, a}); }), "already declared");
        VERIFY_CONTAINS(message_of<NotSameSlot>([&] {
                            (a * 2).into_skeleton({a, b});
                        }),
                        "expected 1 slot, found 2");
        const auto few = thrown_by<IncorrectSlotAmount>([&] { (a + b).into_skeleton({a}); });
        QCOMPARE(std::pair(few.expected(), few.got()), std::pair(2UL, 1UL));
        VERIFY_CONTAINS(message_of<IncorrectSlotAmount>([&] { (a + 1).materialize(); }), "use into_skeleton");
    }

    void theWrongInputsAreRefused() {
        const Slot a({2, 3});
        const Slot b = a.clone();
        const Skeleton sum = (a + b).into_skeleton({a, b});
        const at::Tensor good = random_tensor(rng_, {2, 3});
        const auto many = thrown_by<IncorrectSlotAmount>([&] { sum.run({good, good, good}); });
        QCOMPARE(std::pair(many.expected(), many.got()), std::pair(2UL, 3UL));
        VERIFY_CONTAINS(many.what(), "run: expected 2 slots, found 3");
        VERIFY_CONTAINS(message_of<IncorrectSlotAmount>([&] { sum.compose({a}); }),
                        "compose: expected 2 slots, found 1");

        const auto turned = thrown_by<NotSameLayoutAtSlot>([&] { sum.run({good, good.t()}); });
        QCOMPARE(turned.slot(), 1U);
        VERIFY_CONTAINS(turned.what(), "slot 1: expected 2×3 float32, found 3×2 float32");
        const auto refusal = [&](const at::Tensor& first, const at::Tensor& second) {
            return message_of<NotSameLayoutAtSlot>([&] { sum.run({first, second}); });
        };
        VERIFY_CONTAINS(refusal(good.to(at::kDouble), good),
                        "slot 0: expected 2×3 float32, found 2×3 float64");
        VERIFY_CONTAINS(refusal(good, good.to(at::kComplexFloat)), "found 2×3 ComplexFloat");
        VERIFY_CONTAINS(refusal(good, {}), "found an undefined tensor");
        VERIFY_CONTAINS(refusal(good, good.to(at::kMeta)),
                        "slot 0: expected a tensor on meta, found one on cpu");
        QCOMPARE(thrown_by<NotSameLayoutAtSlot>([&] { sum.compose({a, sum_axis(a, 0)}); }).slot(), 1U);
        QCOMPARE(thrown_by<NotSameLayoutAtSlot>([&] {
                     sum.compose(std::vector{good.to(at::kInt), good});
                 }).slot(),
                 0U);
    }

    void operandsThatDoNotFitAreRefusedAtOnce() {
        const Slot a({2, 3});
        VERIFY_CONTAINS(message_of<LayoutError>([&] { a + Slot({2}); }),
                        "operator +: expected shapes that broadcast, found 2×3 and 2");
        VERIFY_CONTAINS(message_of<LayoutError>([&] { matmul(a, a); }), "found 2×3 float32 and 2×3 float32");
        VERIFY_CONTAINS(message_of<LayoutError>([&] { matmul(a, Slot({3}, Dtype::Float64)); }), "one dtype");
        VERIFY_CONTAINS(message_of<LayoutError>([&] { matmul(a, Slot(Shape())); }), "vectors or matrices");
        VERIFY_CONTAINS(message_of<LayoutError>([&] {
                            matmul(Slot({2, 1, 1}), Slot({3, 1, 1}));
                        }),
                        "batches");
        VERIFY_CONTAINS(message_of<LayoutError>([&] { sum_axis(a, 2); }), "from -2 to 1 of 2×3, found 2");
        VERIFY_CONTAINS(message_of<LayoutError>([] { Slot({2}, Dtype::Int32); }), "found int32");
        VERIFY_CONTAINS(message_of<LayoutError>([&] { a + at::empty({3}, at::kLong); }), "found Long");
        VERIFY_CONTAINS(message_of<LayoutError>([&] { sum_axis(a, 0).into_skeleton({a}).program(); }),
                        "elementwise");
    }

    void sharedSubexpressionsRunOnce() {
        QCOMPARE(operations_in([](const Slot& x) { return exp(x + 1) / exp(x + 1); }), 3);
        QCOMPARE(operations_in([](const Slot& x) { return exp(x + 1) / exp(x + 2); }), 5);
        QCOMPARE(operations_in([](const Slot& x) { return x * exp(x) - exp(x) * x; }), 3);
        QCOMPARE(operations_in([](const Slot& x) { return matmul(x, x) + matmul(x, x); }), 2);
        // Once for a sum and for a fused run, too.
        QCOMPARE(operations_in([](const Slot& x) { return exp(x) / sum_axis(exp(x), 0); }), 3);
        // Written out, this has 2^60 terms.
        const Slot x({1}, Dtype::Float64);
        Promise doubled = x;
        for (int i = 0; i < 60; ++i) doubled = doubled + doubled;
        QCOMPARE(doubled.into_skeleton({x}).run({tensor_of({1}, {1}, Dtype::Float64)}).item<double>(),
                 0x1p60);
    }

    void scalarChainsAreFolded() {
        QCOMPARE(operations_in([](const Slot& x) { return ((x + 1) * 3 - 2); }), 1);
        QCOMPARE(operations_in([](const Slot& x) { return 7 - (x / 4 + 0.1) * 0.3; }), 1);
        QCOMPARE(operations_in([](const Slot& x) { return -(x * 2 * 3 * 4 * 1 * 8) * 16 + 1 + 0.0; }), 1);
        QCOMPARE(operations_in([](const Slot& x) { return (x + 1) * 2 * (x + 1); }), 3);
    }

    void aFusedRunIsOnePassInFewRegisters() {
        const Slot x({8});
        const Slot y = x.clone();
        Promise left = x;
        Promise right = x;
        for (int i = 1; i <= 50; ++i) {
            left = sqrt(left) + y * i;
            right = y * -i + sqrt(right * right);
        }
        const Skeleton::Counts counts = (left / right).into_skeleton({x, y}).counts();
        QCOMPARE(counts.passes, 1);
        QCOMPARE(counts.buffers, 1);
        QCOMPARE(counts.registers, 3);
    }

    void temporariesAreReused() {
        const Slot x({5, 5});
        const at::Tensor input = random_tensor(rng_, {5, 5});
        const auto layers = [](const auto& weights, auto value) {
            for (int layer = 0; layer < 10; ++layer) value = clamp(matmul(value, weights) * 0.1 - 0.2, 0, 9);
            return value;
        };
        const Skeleton skeleton = layers(x, Promise(x)).into_skeleton({x});
        QCOMPARE(skeleton.counts().passes, 20);
        QCOMPARE(skeleton.counts().buffers, 2);
        QVERIFY(is_close(skeleton.run({input}), layers(input, input)));
    }

    void inputsAndEarlierResultsAreLeftAlone() {
        const Slot x({3, 3});
        for (const Promise& promise : {Promise(x), x * 1, exp(matmul(x + 1, x)) * 2}) {
            const Skeleton skeleton = promise.into_skeleton({x});
            const at::Tensor input = random_tensor(rng_, {3, 3}).requires_grad_();
            const at::Tensor input_before = input.detach().clone();
            const at::Tensor first = skeleton.run({input});
            const at::Tensor first_before = first.clone();
            skeleton.run({random_tensor(rng_, {3, 3})}).zero_();
            QVERIFY(is_same(first, first_before) && !first.requires_grad());
            first.zero_();
            QVERIFY(is_same(input.detach(), input_before));
        }
    }

    void manyThreadsRunOneSkeleton() {
        const Slot x({40, 40});
        const Skeleton skeleton = (sqrt(x + 1) * exp(x) - sum_axis(x * x, 0)).into_skeleton({x});
        std::atomic<int> wrong = 0;
        std::vector<std::jthread> threads;
        for (int thread = 0; thread < 6; ++thread) {
            const at::Tensor input = random_tensor(rng_, {40, 40});
            threads.emplace_back([&, input, expected = skeleton.run({input})] {
                for (int run = 0; run < 200; ++run) wrong += skeleton.run({input}).equal(expected) ? 0 : 1;
            });
        }
        threads.clear();
        QCOMPARE(wrong.load(), 0);
    }

    void skeletonsNest() {
        const Slot a({3});
        const Slot b = a.clone();
        const Skeleton inner = (exp(a) * 2 / exp(b)).into_skeleton({a, b});
        const at::Tensor t = random_tensor(rng_, {3});
        const at::Tensor u = random_tensor(rng_, {3});
        QVERIFY(is_same(inner.compose({t, u}).materialize(), inner.run({t, u})));
        QCOMPARE(inner.compose({t, t}).into_skeleton({}).counts().operations, 3);
        QVERIFY(is_same(inner.compose(std::vector{t, t}).materialize(), tensor_of({2, 2, 2}, {3})));

        // The inner skeleton's own slots may be used again, in any role.
        const Promise shifted = b + 1;
        const Skeleton outer =
            (inner.compose({shifted, a}) * inner.compose({shifted, shifted})).into_skeleton({a, b});
        QCOMPARE(outer.counts().passes, 1);
        QVERIFY(is_close(outer.run({t, u}), exp(u + 1) * 2 / exp(t) * 2));
        QVERIFY(is_close(outer.compose({t, a}).into_skeleton({a}).run({u}), outer.run({t, u})));
    }

    void depthNeedsNoStack() {
        constexpr int kDepth = 100'000;
        const Slot x({2});
        std::optional<Promise> total = x;
        for (int i = 0; i < kDepth; ++i) total = i % 2 == 0 ? *total + x : x + *total;
        const Skeleton skeleton = total->into_skeleton({x});
        total.reset();
        QVERIFY(is_same(skeleton.compose({tensor_of({1, -2}, {2})}).materialize(),
                        tensor_of({kDepth + 1, -2 * kDepth - 2}, {2})));
    }

    void theBackendFollowsTheSize() {
        const int threads_before = at::get_num_threads();
        const auto restore = qScopeGuard([&] { at::set_num_threads(threads_before); });
        at::set_num_threads(3);
        const auto check = [&](std::int64_t elements, Backend backend, std::int64_t threads) {
            const Slot x({elements});
            const Skeleton skeleton = (exp(x) - x * x).into_skeleton({x});
            const at::Tensor input = random_tensor(rng_, {elements});
            QCOMPARE(skeleton.choice_for({input}).backend, backend);
            QCOMPARE(skeleton.choice_for({input}).threads, threads);
            QVERIFY(is_same(skeleton.run({input}), exp(input) - input * input));
        };
        check(999, Backend::Simd, 1);
        check(1000, Backend::ParallelSimd, 1);
        check(kElementsPerThread + 1, Backend::ParallelSimd, 2);
        check(200'003, Backend::ParallelSimd, 3);
    }

    void dataOnAGpuStaysThere() {
        SKIP_WITHOUT_CUDA(true);
        const Slot x({2});
        const Skeleton skeleton = (x + tensor_of({1, 2}, {2})).into_skeleton({x});
        const at::Tensor input = tensor_of({3, 4}, {2}).cuda();
        QCOMPARE(skeleton.choice_for({input}).backend, Backend::Gpu);
        QVERIFY(is_same(skeleton.run({input}), tensor_of({4, 6}, {2}).cuda()));
    }
};

FEEDSCOPE_TEST(SkeletonTest);

}  // namespace feedscope::test

#include "skeleton_test.moc"
