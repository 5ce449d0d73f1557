#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/session/database.h"
#include "feedscope/session/packing.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/session_writer.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// A step of two picks, whose batch took three times as much decoding as collating.
void add_step(Recorder& recorder, StepTiming timing) {
    timing.wall = timing.wait + timing.compute;
    Span span{.rows = 2, .start = now(), .end = now() + 4 * kMs};
    span.work[Stage::Decode] = 3 * kMs;
    span.work[Stage::Collate] = kMs;
    recorder.add_step(timing,
                      {.picks = {{5, 1, Tier::Ram}, {70000, 0, Tier::Source, MissReason::Evicted, 12, 3400}},
                       .spans = {span},
                       .used_bytes = {{0, 100 * (timing.step + 1), 0}}});
}

}  // namespace

class SessionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void isReadableWhileWrittenAndEndsAsOneFile() {
        const Scratch folder;
        const auto file = folder / "it's; a \"run\"?.feedscope";
        const std::string hostile = "'); DROP TABLE steps; --\xFF";
        Recorder recorder({});
        SessionWriter writer(file, {.name = hostile, .seed = ~std::uint64_t{0}}, recorder);
        QCOMPARE(SessionReader(file).state().status, RunStatus::Running);
        VERIFY_CONTAINS(message_of<SessionError>([&] { SessionWriter::check_target(file, true); }),
                        "still going");

        add_step(recorder, {.step = 0, .wait = 2 * kMs, .loss = 1.5});
        QTRY_COMPARE(SessionReader(file).steps().size(), 1U);
        add_step(recorder, {.step = 1, .loss = std::nan("")});
        add_step(recorder, {.step = 2, .epoch = 1});
        const TensorBlock row =
            TensorBlock({std::byte{0}, std::byte{7}}, {Dtype::BFloat16, {1}}).with_name("x");
        recorder.add_findings(
            {.violations =
                 {{.guard = "finite", .step = 1, .key = PickKey{5, 1}, .origin = hostile, .evidence = row}},
             .decisions = {{"mode", "resident", hostile}}});
        recorder.offer_views([] {
            return std::vector<ViewRecord>{
                {.step = 2, .key = {5, 1, 1}, .served = Tier::Disk, .checksum = ~0U}};
        });
        recorder.end(RunStatus::Stopped, "why");
        writer.finish();
        QCOMPARE(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);

        const SessionReader session(file);
        QCOMPARE(session.info().name, hostile);
        QCOMPARE(session.state().status, RunStatus::Stopped);
        QCOMPARE(session.state().message, "why");
        const std::vector<StepRecord> steps = session.steps();
        QCOMPARE(steps[0].wait_ms, 2.0);
        QVERIFY(std::isnan(steps[1].loss.value_or(0)));
        QVERIFY(!steps[2].loss);
        QCOMPARE(session.picks(2)[1], (PickTrace{70000, 0, Tier::Source, MissReason::Evicted, 12, 3400}));
        QCOMPARE(session.spans(2).at(0).work[Stage::Decode], 3 * kMs);
        QCOMPARE(session.epochs().size(), 2U);
        QCOMPARE(session.epochs()[0].loss, 1.5);
        QCOMPARE(session.epochs()[0].served, (PerTier<std::int64_t>{{0, 2, 0, 2}}));
        QCOMPARE(session.peak_bytes()[Tier::Ram], 300);
        QCOMPARE(session.violations().at(0).key, (PickKey{5, 1, 0, ~std::uint64_t{0}}));
        QCOMPARE(session.violations().at(0).origin, hostile);
        QCOMPARE(session.violations().at(0).evidence_cid, row.cid().to_string());
        const TensorBlock stored = session.evidence(0).value_or(row.with_name("none"));
        QVERIFY(stored.metadata() == row.metadata() && stored.cid() == row.cid());
        QCOMPARE(session.decisions().at(0).reason, hostile);
        QCOMPARE(session.latest_views().at(0).served, Tier::Disk);
        QCOMPARE(session.latest_views().at(0).checksum, ~0U);
    }

    void namesOnlyTheSlowestReadsAndAddsUpTheGuardsChecks() {
        const Scratch folder;
        Recorder recorder(
            {.origin_of = [](std::int64_t sample) { return "file " + std::to_string(sample); }});
        SessionWriter writer(folder / "run", {}, recorder);
        for (std::int64_t step = 0; step < 2; ++step) {
            BatchTrace trace{.spans = {{}}};
            // The second step's reads are all quick.
            for (std::uint32_t row = 0; row < 8; ++row)
                trace.picks.push_back({.sample = step * 8 + row, .read_us = step == 0 ? 100 + row : row});
            trace.checks[Guard::Purity] = 3;
            recorder.add_step({.step = step}, trace);
            QTRY_COMPARE(SessionReader(folder / "run").step_count(), step + 1);
        }
        writer.finish();
        const SessionReader session(folder / "run");
        QCOMPARE(
            session.origin(2) + "," + session.origin(3) + "," + session.origin(7) + "," + session.origin(15),
            ",file 3,file 7,");
        QCOMPARE(session.guard_checks(), (PerGuard<std::int64_t>{{0, 0, 6}}));
    }

    void damagedEvidenceIsRefused() {
        const Scratch folder;
        Recorder recorder({});
        recorder.add_findings(
            {.violations = {{}, {.evidence = TensorBlock::from<float>(std::array{1.F}, {})}}});
        SessionWriter(folder / "run", {}, recorder).finish();
        QVERIFY(!SessionReader(folder / "run").evidence(0) && SessionReader(folder / "run").evidence(1));
        Database(folder / "run", Database::Access::Write)
            .execute("UPDATE violations SET evidence = x'00000000'");
        VERIFY_CONTAINS(message_of<SessionError>([&] { SessionReader(folder / "run").evidence(1); }),
                        "no longer matches its content id");
    }

    void otherFilesAreRefusedByNameAndLeftAlone() {
        const Scratch folder;
        const auto refusal = [&](const char* name) {
            return message_of<SessionError>([&] { return SessionReader(folder / name).info(); });
        };
        write_file(folder / "text", std::string(200, 'x'));
        Database(folder / "foreign", Database::Access::Write).execute("CREATE TABLE t (a)");
        Recorder recorder({});
        SessionWriter(folder / "newer", {}, recorder).finish();
        Database(folder / "newer", Database::Access::Write).execute("PRAGMA user_version = 99");
        const std::string before = read_file(folder / "newer");

        VERIFY_CONTAINS(refusal("text"), "text is not a Feedscope session");
        VERIFY_CONTAINS(refusal("foreign"), "foreign is not a Feedscope session");
        VERIFY_CONTAINS(refusal("newer"), "has session format 99");
        VERIFY_CONTAINS(refusal("newer"), "reads up to format 2");
        VERIFY_CONTAINS(refusal("absent"), "absent: No such file");
        QVERIFY(!exists(folder / "absent"));
        QCOMPARE(read_file(folder / "newer"), before);
    }

    void thePackingIsFrozenAndChecked() {
        const std::vector<PickTrace> picks{{300, 1, Tier::Disk},
                                           {2, 0, Tier::Source, MissReason::NoRoom, 5, 128, 9}};
        QCOMPARE(pack_picks(picks), std::string("\xAC\x02\x22\x00\x02\x0F\x09\x05\x80\x01", 10));
        const std::vector<Span> spans{{Span::kCopyStream, 3, 7000, 9000, {{1000, 2000, 3000, 4000, 5000}}}};
        QCOMPARE(pack_spans(spans), std::string({0, 3, 7, 2, 1, 2, 3, 4, 5}));
        QCOMPARE(unpack_spans(pack_spans(spans)), spans);
        const std::vector<Move> moves{{3, Tier::Ram}, {32, Tier::Source}};
        QCOMPARE(pack_moves(moves), "\x0D\x83\x01");
        QCOMPARE(unpack_moves(pack_moves(moves)), moves);
        QVERIFY_THROWS_EXCEPTION(SessionError, unpack_picks("\x02\x0F\x05\x80"));
    }

    void aBacklogLosesDetailsAndSaysHowMany() {
        Recorder recorder({.backlog_picks = 4});
        for (std::int64_t step = 0; step < 5; ++step) add_step(recorder, {.step = step});
        recorder.add_findings({.violations = {{}}});
        const Recording recording = recorder.drain();
        QCOMPARE(recording.state.events_lost, 3 * 3);
        QCOMPARE(recording.steps.size(), 5U);
        QVERIFY(!recording.steps[1].picks.empty() && recording.steps[2].picks.empty());
        QCOMPARE(recording.epochs.at(0).picks(), 10);
        QCOMPARE(recording.findings.violations.size(), 1U);
    }

    void pausedStepsCountInTotalsButNotInRates() {
        Recorder recorder({});
        add_step(recorder, {.step = 1, .epoch = 1, .wait = 60 * kMs, .compute = 40 * kMs});
        add_step(recorder, {.step = 2, .epoch = 1, .compute = 40 * kMs, .paused = true});
        const EpochRecord epoch = recorder.drain().epochs.at(0);
        QCOMPARE(epoch.picks(), 4);
        QCOMPARE(epoch.seconds, 0.14);
        QCOMPARE(epoch.picks_per_s, 20.0);
        QCOMPARE(epoch.wait_share, 0.6);
        QCOMPARE(epoch.wait_ms[Stage::Decode], 45.0);
    }
};

FEEDSCOPE_TEST(SessionTest);

}  // namespace feedscope::test

#include "session_test.moc"
