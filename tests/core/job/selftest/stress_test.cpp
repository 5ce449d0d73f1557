#include "feedscope/selftest/stress.h"

#include "support/faulty_device.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {

class StressTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void randomSettingsEqualThePlainReference() {
        const StressOutcome outcome = stress(
            {.seed = 1, .cycles = 120, .most_samples = 30, .slowest_ms = 1e9, .memory_bytes = 64 * kGiB});
        for (const StressFailure& failure : outcome.failures)
            QFAIL((failure.message + "\n" + failure.settings).c_str());
        QVERIFY(outcome.cycles == 120 && outcome.over_threshold.empty());
        for (const Tier tier : kTiers) QVERIFY(outcome.served[tier] > 100);
    }

    void aWrongKernelFailsItAndCanBeRepeated() {
        StressRequest request{.cycles = 4, .most_samples = 10, .device = "emulated", .slowest_ms = 1e9};
        request.open_device = [](const DeviceInfo& /*info*/) {
            auto device = std::make_shared<FaultyDevice>();
            device->spoils_copies = true;
            return device;
        };
        const StressOutcome outcome = stress(request);
        QCOMPARE(outcome.failures.size(), 4U);
        VERIFY_CONTAINS(outcome.failures[2].message, "reference");
        QCOMPARE(outcome.over_threshold,
                 std::vector<std::string>{"4 of 4 cycles failed, more than the 0% allowed"});

        request.first_cycle = 2;
        request.cycles = 1;
        request.failure_rate = 1;
        const StressOutcome again = stress(request);
        QVERIFY(again.failures.at(0).settings == outcome.failures[2].settings &&
                again.over_threshold.empty());
    }

    void theOtherThresholdsFailItToo() {
        const StressOutcome outcome = stress({.cycles = 1, .slowest_ms = 0, .memory_bytes = -1});
        VERIFY_CONTAINS(outcome.over_threshold.at(0), "more than the 0 allowed");
        VERIFY_CONTAINS(outcome.over_threshold.at(1), "the process grew by");
        VERIFY_CONTAINS(message_of<ConfigError>([] { stress({.fewest_samples = 9, .most_samples = 8}); }),
                        "9 to 8");
    }
};

FEEDSCOPE_TEST(StressTest);

}  // namespace feedscope::test

#include "stress_test.moc"
