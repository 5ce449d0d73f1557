#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/session/database.h"
#include "feedscope/session/interim_stamp.h"
#include "feedscope/session/session_edits.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/session_writer.h"
#include "feedscope/session/snapshot.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
namespace {

void add_step(Recorder& recorder, std::int64_t step, std::size_t picks = 2) {
    recorder.add_step({.step = step}, {.picks = std::vector<PickTrace>(picks, {.sample = step})});
}

std::int64_t files_in(const fs::path& folder) {
    return std::distance(fs::directory_iterator(folder), {});
}

std::string integrity_of(const fs::path& file) {
    return Database(file, Database::Access::Read).query<std::string>("PRAGMA integrity_check");
}

bool is_interim(const fs::path& file) {
    return stamp_of(header_of(Descriptor(file, O_RDONLY))).has_value();
}

// Records in another process, and kills that once `steps` can be read.
void record_and_kill(const fs::path& file, std::int64_t steps) {
    const pid_t child = fork();
    QVERIFY(child >= 0);
    if (child == 0) {
        try {
            Recorder recorder({});
            const SessionWriter writer(file, {}, recorder);
            for (std::int64_t step = 0; step < 20'000; ++step, std::this_thread::sleep_for(1ms))
                add_step(recorder, step, 200);
        } catch (...) {
            _exit(1);
        }
        _exit(0);
    }
    const auto reap = qScopeGuard([&] {
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);
    });
    QTRY_VERIFY_WITH_TIMEOUT(exists(file) && SessionReader(file).step_count() >= steps, 20'000);
}

}  // namespace

class NetworkSessionTest : public QObject {
    Q_OBJECT

    std::optional<Scratch> folder_;
    std::optional<Scratch> local_;
    fs::path file_;
    const QByteArray tmpdir_ = qgetenv("TMPDIR");

private Q_SLOTS:
    void init() {
        file_ = folder_.emplace() / "run.feedscope";
        qputenv("TMPDIR", local_.emplace().path().c_str());
        qputenv("FEEDSCOPE_FILE_SYSTEM", "network");
    }

    void cleanup() {
        tmpdir_.isEmpty() ? qunsetenv("TMPDIR") : qputenv("TMPDIR", tmpdir_);
        qunsetenv("FEEDSCOPE_FILE_SYSTEM");
    }

    void theFileSystemDecidesUnlessTheUserDoes() {
        QVERIFY(is_network_type(0x6969) && is_network_type(0xFF534D42) && !is_network_type(0xEF53));
        QVERIFY(is_on_network("/proc/absent"));
        qputenv("FEEDSCOPE_FILE_SYSTEM", "nfs");
        VERIFY_CONTAINS(message_of<SessionError>([&] { is_on_network(file_); }), R"(is "nfs", not)");
        qunsetenv("FEEDSCOPE_FILE_SYSTEM");
        QVERIFY(!is_on_network("/proc/absent"));
    }

    void isFollowedWithoutALogAndNoReaderHoldsItUp() {
        Recorder recorder({});
        SessionWriter writer(file_, {.name = "far"}, recorder);
        QCOMPARE(SessionReader(file_).state().status, RunStatus::Running);
        QVERIFY(is_interim(file_) && !exists(fs::path(file_.string() + "-wal")));
        add_step(recorder, 0);
        QTRY_COMPARE(SessionReader(file_).step_count(), 1);

        const SessionReader ours(file_);
        qputenv("FEEDSCOPE_FILE_SYSTEM", "local");
        const SessionReader locking(file_);
        qputenv("FEEDSCOPE_FILE_SYSTEM", "network");
        add_step(recorder, 1);
        QTRY_COMPARE(SessionReader(file_).step_count(), 2);
        add_step(recorder, 2);
        recorder.end(RunStatus::Finished, "");
        writer.finish();

        QCOMPARE(ours.steps().size(), 1U);
        QCOMPARE(locking.steps().size(), 1U);
        QCOMPARE(SessionReader(file_).state().status, RunStatus::Finished);
        QCOMPARE(SessionReader(file_).picks(2).at(1).sample, 2);
        QCOMPARE(integrity_of(file_), "ok");
        QVERIFY(!is_interim(file_));
        QCOMPARE(files_in(folder_->path()), 1);
        QCOMPARE(files_in(local_->path()), 0);
    }

    void opensAfterItsWriterIsKilled() {
        record_and_kill(file_, 500);
        QCOMPARE(SessionReader(file_).state().status, RunStatus::Interrupted);
        QCOMPARE(SessionReader(file_).picks(499).size(), 200U);
        QCOMPARE(integrity_of(file_), "ok");
        QCOMPARE(files_in(local_->path()), 0);

        set_session_notes(file_, "out of memory");
        QCOMPARE(SessionReader(file_).info().notes, "out of memory");
    }

    void aKilledLocalSessionOpensThereWithItsLog() {
        qputenv("FEEDSCOPE_FILE_SYSTEM", "local");
        record_and_kill(file_, 10);
        fs::remove(file_.string() + "-shm");
        const std::string log = read_file(file_.string() + "-wal");

        qputenv("FEEDSCOPE_FILE_SYSTEM", "network");
        QVERIFY(SessionReader(file_).step_count() >= 10);
        QCOMPARE(read_file(file_.string() + "-wal"), log);
        QCOMPARE(files_in(folder_->path()), 2);
    }

    void aReaderIsUntouchedByWhatHappensToTheFileAndRefusesAMixedOne() {
        record_and_kill(file_, 500);
        std::string bytes = read_file(file_);
        const SessionReader reader(file_);
        write_file(file_, "");  // as a handle that goes stale
        QCOMPARE(reader.picks(499).size(), 200U);

        bytes[bytes.size() / 2] ^= 1;
        folder_->write("mixed", bytes);
        VERIFY_CONTAINS(message_of<SessionError>([&] { SessionReader(*folder_ / "mixed").info(); }),
                        "damaged, or is replaced");
    }

    void onAnotherMachineTheWriterLivesWhileItTouchesTheFile() {
        Recorder recorder({});
        SessionWriter(file_, {}, recorder).finish();
        Database(file_, Database::Access::Write)
            .execute("UPDATE state SET writer_system = 'another', updated_at = updated_at - 3600");
        QCOMPARE(SessionReader(file_).state().status, RunStatus::Running);
        fs::last_write_time(file_, fs::file_time_type::clock::now() - 2min);
        QCOMPARE(SessionReader(file_).state().status, RunStatus::Interrupted);
    }

    void anOutageLosesNothing() {
        const fs::path share = *folder_ / "share";
        Recorder recorder({});
        SessionWriter writer(share / "run", {}, recorder);
        fs::rename(share, *folder_ / "away");
        for (std::int64_t step = 0; step < 8; ++step, QTest::qWait(100)) add_step(recorder, step);
        fs::rename(*folder_ / "away", share);
        QTRY_COMPARE(SessionReader(share / "run").steps().size(), 8U);
        QVERIFY(!writer.has_failed());
    }

    void aSessionThatCannotBeDeliveredIsKeptLocally() {
        Recorder recorder({});
        SessionWriter writer(*folder_ / "share/run", {}, recorder);
        fs::rename(*folder_ / "share", *folder_ / "away");
        add_step(recorder, 0);
        const std::string message = message_of<SessionError>([&] { writer.finish(); });
        QCOMPARE(files_in(local_->path()), 1);
        const fs::path rescued = *fs::directory_iterator(local_->path());
        VERIFY_CONTAINS(message, "the whole session is in " + rescued.string());
        QCOMPARE(SessionReader(rescued).step_count(), 1);
    }

    void aSnapshotOfARunningSessionStandsAlone() {
        Recorder recorder({});
        const SessionWriter writer(file_, {}, recorder);
        add_step(recorder, 0);
        QTRY_COMPARE(SessionReader(file_).step_count(), 1);
        snapshot_session(file_, *folder_ / "copy", {});
        const SessionReader copy(*folder_ / "copy");
        QCOMPARE(copy.step_count(), 1);
        QVERIFY(!copy.state().is_live() && !is_interim(*folder_ / "copy"));
        QCOMPARE(files_in(local_->path()), 0);
    }
};

FEEDSCOPE_TEST(NetworkSessionTest);

}  // namespace feedscope::test

#include "network_session_test.moc"
