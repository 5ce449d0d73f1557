#include "feedscope/base/machine.h"
#include "feedscope/base/statistics.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {

class BaseTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void budgetsAreReadAsPeopleTypeThem() {
        QCOMPARE(Budget::parse("512MiB"), Budget::bytes(512 * kMiB));
        QCOMPARE(Budget::parse(" 2 GB "), Budget::bytes(2'000'000'000));
        QCOMPARE(Budget::parse("1.5 gib"), Budget::bytes(1536 * kMiB));
        QCOMPARE(Budget::parse("12.5 %"), Budget::percent(12.5));
        QCOMPARE(Budget::parse("0"), Budget());
        for (const char* bad :
             {"", "MiB", "-1GB", "101%", "0.5", "1,5GB", "nan", "inf", "3 parsecs", "1e30GB"}) {
            QVERIFY2(!Budget::parse(bad), bad);
        }
        for (const Budget budget :
             {Budget::bytes(1234567), Budget::bytes(3 * kGiB), Budget::percent(0.1), Budget()}) {
            QCOMPARE(Budget::parse(budget.to_string()), budget);
        }
    }

    void aBudgetNeverExceedsWhatIsAvailable() {
        QCOMPARE(Budget::percent(25).resolve(1000), 250);
        QCOMPARE(Budget::bytes(5000).resolve(1000), 1000);
        QCOMPARE(Budget::percent(90).resolve(-5), 0);
    }

    void figuresKeepThreeDigits() {
        QCOMPARE(format_figure(38.74), "38.7");
        QCOMPARE(format_figure(9.999), "10.0");
        QCOMPARE(format_figure(2803.4), "2,803");
        QCOMPARE(format_wide_figure(3.456e25), "3.46e+25");
        QCOMPARE(format_bytes(1792 * kMiB), "1.75 GiB");
        QCOMPARE(format_clock(7509), "2:05:09");
    }

    void urlsKeepOnlyTheirPlace() {
        const std::vector<std::pair<std::string, std::string>> cases{
            {"https://me:p@ss@host:8443/a@b.jpg?sig=1: gone", "https://host:8443/a@b.jpg: gone"},
            {"('s3://key:se/cr?et@bucket/a', 'ftp://me@[::1]:21/b#token=2')",
             "('s3://bucket/a', 'ftp://[::1]:21/b')"},
            {"https://host/my photo 1.jpg?sig=1 is gone", "https://host/my photo 1.jpg is gone"},
            {"/data/https:/me:pass@host/a.png?sig=1", "/data/https:/host/a.png"},
            {"retries exceeded with url: /a?token=1 (refused)", "retries exceeded with url: /a (refused)"},
            {"zip://a.jpg::https://me:pass@host/b.zip?next=http://x", "zip://a.jpg::https://host/b.zip"},
            {"/photos/what?.jpg: me@home, 3:/", "/photos/what?.jpg: me@home, 3:/"}};
        for (const auto& [given, kept] : cases) QCOMPARE(without_url_secrets(given), kept);
    }

    void percentilesAreNearestRank() {
        std::vector<double> values{40, 10, 30, 20};
        QCOMPARE(percentile(values, 50), 20.0);
        QCOMPARE(percentile(values, 99), 40.0);
    }

    void aContainersLimitsApply() {
        const Scratch root;
        root.write("proc/meminfo", "MemTotal: 999999999 kB\nMemAvailable:   500000000 kB\n");
        root.write("proc/self/cgroup", "0::/pod/job\n");
        root.write("sys/fs/cgroup/pod/job/memory.max", "max\n");
        root.write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
        QCOMPARE(available_memory(root.path()), 500000000 * kKiB);

        root.write("sys/fs/cgroup/pod/memory.max", "2000\n");
        root.write("sys/fs/cgroup/pod/memory.current", "1500\n");
        root.write("sys/fs/cgroup/pod/memory.stat", "anon 500\ninactive_file 300\nactive_file 700\n");
        root.write("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
        QCOMPARE(available_memory(root.path()), 1500);
        QCOMPARE(usable_cpus(root.path()), 1);
    }

    void firstVersionCgroupsApplyToo() {
        const Scratch root;
        root.write("proc/meminfo", "MemAvailable: 500000000 kB\n");
        root.write("proc/self/cgroup", "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
        root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
        root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
        root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
        QCOMPARE(available_memory(root.path()), 4096);
        QCOMPARE(usable_cpus(root.path()), 1);
    }
};

FEEDSCOPE_TEST(BaseTest);

}  // namespace feedscope::test

#include "base_test.moc"
