#include "feedscope/audit/audit.h"
#include "feedscope/pick/sampler.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/session_writer.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// A session that is written by hand, and stays open until it is ended.
class Written {
public:
    Written(std::int64_t samples, std::int64_t batch_size, Recorder::Options options = {})
        : info_{.samples = samples,
                .steps_per_epoch = samples / batch_size,
                .batch_size = batch_size,
                .sampler_picks = samples,
                .shuffles = true},
          recorder_(std::move(options)),
          writer_(file(), info_, recorder_) {}

    std::filesystem::path file() const { return folder_ / "made.feedscope"; }

    // In the order that `sampler` has for epoch `order`.
    void take_steps(std::int64_t count, const Sampler& sampler, std::uint64_t order) {
        for (const std::int64_t end = step_ + count; step_ < end; ++step_) {
            BatchTrace trace;
            const std::int64_t first = step_ % info_.steps_per_epoch * info_.batch_size;
            for (std::int64_t row = 0; row < info_.batch_size; ++row)
                trace.picks.push_back({sampler.pick_at(order, first + row), 0, Tier::Ram});
            recorder_.add_step({.step = step_, .epoch = step_ / info_.steps_per_epoch}, std::move(trace));
        }
    }
    bool is_up_to_date() const { return SessionReader(file()).step_count() == step_; }
    void end() {
        recorder_.end(RunStatus::Finished, "");
        writer_.finish();
    }

private:
    Scratch folder_;
    RunInfo info_;
    Recorder recorder_;
    SessionWriter writer_;
    std::int64_t step_ = 0;
};

Audit caught_up(Auditor& auditor) {
    for (;;) {
        const Audit& audit = auditor.look();
        if (auditor.progress().empty()) return audit;
    }
}

}  // namespace

class AuditScanTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void followsARunAndSeesARepeatedOrderBeforeTheEpochEnds() {
        const RandomSampler sampler(200, 1);
        Written session(200, 20);
        Auditor auditor({session.file()});
        QCOMPARE(caught_up(auditor).text, "Waiting for the first step.");

        session.take_steps(3, sampler, 0);
        QTRY_VERIFY(session.is_up_to_date());
        Audit audit = caught_up(auditor);
        QCOMPARE(audit.text, "The audit has so far found no fault");
        QCOMPARE(audit.findings[0].detail, "Counted 60 picks in epoch 0. Excused: 140 still to come.");

        session.take_steps(7, sampler, 0);
        session.take_steps(10, sampler, 1);
        session.take_steps(2, sampler, 1);
        QTRY_VERIFY(session.is_up_to_date());
        audit = caught_up(auditor);
        QCOMPARE(audit.text, "The audit has so far found 1 fault");
        QCOMPARE(audit.findings[0].detail, "Epoch 2 has the order of epoch 1.");
        QCOMPARE(audit.findings[0].where, Selection::of_step(20));
        QVERIFY(audit.epochs[0].is_whole && audit.epochs[0].delivered == 200 && !audit.epochs[2].is_whole);
    }

    void lostKeysAreNeitherMissingNorClean() {
        Written session(200, 20, {.backlog_picks = 0});
        session.take_steps(20, RandomSampler(200, 1), 0);
        session.end();
        const Audit audit = audit_sessions({session.file()});
        QCOMPARE(audit.result, Audit::Result::Incomplete);
        QCOMPARE(audit.findings[0].title, "Not on record: the keys of 400 picks in 2 epochs");
        QVERIFY(audit.epochs[1].missing == 0 && !audit.epochs[1].same_order);
    }

    void aKeyBeyondTheDataIsDamage() {
        Written session(200, 20);
        session.take_steps(10, RandomSampler(1'000'000, 1), 0);
        session.end();
        const Audit audit = audit_sessions({session.file()});
        QCOMPARE(audit.result, Audit::Result::Impossible);
        VERIFY_CONTAINS(audit.text, "has a key that the data lacks");
    }

    void findsOneWrongBatchAmongTenMillionSamples() {
        constexpr std::int64_t kSamples = 10'000'000;
        Written session(kSamples, 1000, {.backlog_picks = kSamples});
        session.take_steps(9999, SequentialSampler(kSamples), 0);
        session.take_steps(1, RandomSampler(kSamples, 1), 0);
        session.end();
        const EpochAudit epoch = audit_sessions({session.file()}).epochs.at(0);
        QCOMPARE(epoch.delivered, kSamples);
        QVERIFY(epoch.missing > 990 && epoch.missing <= 1000 && epoch.repeated_in_rank == epoch.missing);
        QCOMPARE(epoch.repeat_examples.at(0).step, 9999);
    }
};

FEEDSCOPE_TEST(AuditScanTest);

}  // namespace feedscope::test

#include "audit_scan_test.moc"
