#include "feedscope/elementwise/arithmetic.h"

#include <cmath>
#include <limits>

#include "feedscope/pick/rng.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// In epsilons of the exact value, or of the least normal number where that is more.
template <class Real>
double error_of(Real found, long double exact) {
    using Limits = std::numeric_limits<Real>;
    const auto rounded = static_cast<Real>(exact);
    if (found == rounded || (std::isnan(found) && std::isnan(rounded))) return 0;
    if (!std::isfinite(found) || !std::isfinite(rounded)) return Limits::infinity();
    return static_cast<double>(std::abs(found - exact) /
                               std::max<long double>(std::abs(exact), Limits::min()) / Limits::epsilon());
}

// Skeletons count on ours and LibTorch's, which is within one epsilon, being within three of each other.
template <class Real>
void check_functions() {
    using Limits = std::numeric_limits<Real>;
    std::vector<Real> values{0,
                             -Real{0},
                             1,
                             -1,
                             Limits::infinity(),
                             -Limits::infinity(),
                             Limits::quiet_NaN(),
                             Limits::max(),
                             Limits::lowest(),
                             Limits::min(),
                             Limits::denorm_min()};
    Rng rng(1);
    for (int i = 0; i < 50'000; ++i) {
        values.push_back(arithmetic::from_bits<Real>(rng.next_u64()));
        values.push_back(static_cast<Real>(0.5 + rng.f64()));
        values.push_back(static_cast<Real>((2 * rng.f64() - 1) * Limits::max_exponent));
    }
    double worst_exp = 0;
    double worst_log2 = 0;
    for (const Real value : values) {
        worst_exp = std::max(worst_exp, error_of(arithmetic::exp(value), expl(value)));
        worst_log2 = std::max(worst_log2, error_of(arithmetic::log2(value), log2l(value)));
    }
    QCOMPARE_LE(worst_exp, 1.0);
    QCOMPARE_LE(worst_log2, 2.0);
    for (int power = Limits::min_exponent - Limits::digits; power < Limits::max_exponent; ++power)
        QVERIFY(arithmetic::log2(std::ldexp(Real{1}, power)) == static_cast<Real>(power));
    QVERIFY(arithmetic::exp(Real{0}) == 1);
}

}  // namespace

class ArithmeticTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void float32FunctionsAreAccurateEverywhere() { check_functions<float>(); }
    void float64FunctionsAreAccurateEverywhere() { check_functions<double>(); }
};

FEEDSCOPE_TEST(ArithmeticTest);

}  // namespace feedscope::test

#include "arithmetic_test.moc"
