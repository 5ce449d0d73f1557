#include <memory>
#include <thread>

#include "feedscope/base/units.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/session_writer.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace fs = std::filesystem;

class SessionFaultsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theLogStaysBoundedUnderReadersThatAlwaysOverlap() {
        const Scratch folder;
        const fs::path file = folder / "run";
        Recorder recorder({});
        SessionWriter writer(file, {}, recorder);
        const std::jthread readers([&](const std::stop_token& stop) {
            std::unique_ptr<SessionReader> held;
            // The next begins before the last ends.
            for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(20)))
                held = std::make_unique<SessionReader>(file);
        });

        constexpr std::size_t kWrites = 12;
        std::uintmax_t longest = 0;
        for (std::size_t write = 1; write <= kWrites; ++write) {
            recorder.add_findings({.decisions = {{"topic", "choice", std::string(4 * kMiB, 'x')}}});
            recorder.add_step({.step = static_cast<std::int64_t>(write) - 1}, {});
            QTRY_COMPARE_WITH_TIMEOUT(SessionReader(file).steps().size(), write, 30000);
            longest = std::max(longest, fs::file_size(file.string() + "-wal"));
        }
        QVERIFY(SessionReader(file).size_bytes() > 48 * kMiB);
        QVERIFY2(longest < 24 * kMiB, std::to_string(longest).c_str());
    }
};

FEEDSCOPE_TEST(SessionFaultsTest);

}  // namespace feedscope::test

#include "session_faults_test.moc"
