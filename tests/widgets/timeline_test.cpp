#include <QCheckBox>
#include <QProcess>
#include <QScrollBar>
#include <set>

#include "feedscope/base/units.h"
#include "feedscope/pages/timeline/timeline_text.h"
#include "feedscope/session/database.h"
#include "feedscope/session/session_writer.h"
#include "fixtures.h"
#include "support/helpers.h"
#include "support/test_registry.h"
#include "widgets/timeline/lane_view.h"
#include "widgets/timeline/run_map.h"
#include "widgets/timeline/timeline_page.h"
#include "window_user.h"

namespace feedscope {
namespace {

using test::kMs;

namespace fs = std::filesystem;
using test::Scratch;
using test::WindowUser;
using Role = SpanRole::Kind;

// A real session whose every time is known. Step n is asked for at 10n ms, waits 2 ms and computes for 8. Its
// batch is requested when it is asked for; worker 0 then reads for 1 ms, and worker 1 decodes for 2. The step
// kStall waits 3 ms longer and computes 1 ms less, and puts all later steps 2 ms back.
constexpr std::int64_t kStall = 1234;
double asked_at(std::int64_t step) {
    return static_cast<double>(10 * step + (step > kStall ? 2 : 0)) / 1000;
}

fs::path scripted(const Scratch& folder, std::int64_t steps, std::int64_t workers = 2) {
    Recorder recorder({});
    const Nanoseconds probe = now();
    const Nanoseconds origin = probe - std::llround(recorder.seconds_at(probe) * 1e9);
    SessionWriter writer(folder / "scripted.feedscope",
                         {.name = "scripted",
                          .workload = "cnn",
                          .device = "cpu",
                          .started_at = 1,
                          .samples = 4000,
                          .epochs = 100,
                          .steps_per_epoch = 1000,
                          .batch_size = 4,
                          .workers = workers,
                          .prefetch = 2},
                         recorder);
    for (std::int64_t step = 0; step < steps; ++step) {
        const Nanoseconds asked = origin + std::llround(asked_at(step) * 1000) * kMs;
        const Nanoseconds wait = (step == kStall ? 5 : 2) * kMs;
        const Nanoseconds compute = (step == kStall ? 7 : 8) * kMs;
        const PickTrace hit{.served = Tier::Ram};
        const auto last_worker = static_cast<std::int32_t>(workers - 1);
        recorder.add_step({step, step / 1000, asked, wait, compute, wait + compute},
                          {.requested = asked,
                           .ready = asked + wait,
                           .picks = {hit,
                                     {.sample = 5, .read_us = 9},
                                     {.sample = 6, .read_us = 3},
                                     {.sample = 7, .read_us = 8}},
                           .spans = {{0, 2, asked, asked + kMs, {{kMs * 3 / 4, 0, 0, kMs / 4}}},
                                     {last_worker, 2, asked, asked + wait, {{0, wait}}}}});
    }
    recorder.end(RunStatus::Finished, "");
    writer.finish();
    return folder / "scripted.feedscope";
}

TimelineData read_all(const fs::path& session) {
    Timeline timeline = read_on(session, nullptr);
    while (!timeline.is_caught_up()) timeline = read_on(session, &timeline);
    return {std::make_shared<const Timeline>(std::move(timeline))};
}

Piece sum_of(const Lane& lane) {
    const Lane one = folded(lane, grain_for(1e6));
    return one.at(0);
}

bool near(double value, double expected, double within = 2e-6) {
    return std::abs(value - expected) <= within;
}

class TimelineUser : public WindowUser {
public:
    LaneView& lanes = *find<LaneView>();

    void look() {
        showPage(PageId::Timeline);
        settle();
    }
    void settle() { EVENTUALLY(lanes.hasSteps() && !find<TimelinePage>()->isReading()); }
    void type(Qt::Key key) { QTest::keyClick(window.focusWidget(), key); }

    QPoint pointAt(int lane, double time) const {
        return {lanes.scene().xAt(time), lanes.scene().rectOf(lane).center().y()};
    }
    void turnWheel(const QPoint& point, const QPoint& notches) {
        QWheelEvent wheel(point, lanes.mapToGlobal(point), {}, notches * 120, {}, {}, Qt::NoScrollPhase,
                          false);
        QApplication::sendEvent(&lanes, &wheel);
    }
    static void drag(QWidget* widget, const QPoint& from, const QPoint& to, Qt::KeyboardModifiers keys = {}) {
        QTest::mousePress(widget, Qt::LeftButton, keys, from);
        QTest::mouseMove(widget, to);
        QTest::mouseRelease(widget, Qt::LeftButton, keys, to);
    }
    QString hoverAt(const QPoint& point) {
        QMouseEvent move(QEvent::MouseMove, point, lanes.mapToGlobal(point), {}, {}, {});
        QApplication::sendEvent(&lanes, &move);
        return QToolTip::text();
    }
    QColor colourAt(const QPoint& point) { return lanes.grab().toImage().pixelColor(point); }
    std::string listed() const { return find<ListingView>("spans")->listing().heading.title; }
    bool follows() const { return find<QCheckBox>("followLive")->isChecked(); }
    double end() const { return lanes.scene().data.whole->tracks.end(); }
};

}  // namespace

class TimelineTest : public QObject {
    Q_OBJECT

private slots:
    void theTallestWaitLeadsToItsSpans() {
        const Scratch folder;
        const fs::path session = test::recorded(
            test::photos(folder),
            {"loader.batch_size=6", "loader.workers=3", "loader.mode=streaming", "loader.device=emulated",
             "workload.kind=none", "transform=[{op='center_crop', size=32}]"});
        const std::vector<StepRecord> steps = SessionReader(session).steps();
        const StepRecord tallest = *std::max_element(
            steps.begin(), steps.end(), [](const auto& a, const auto& b) { return a.wait_ms < b.wait_ms; });
        TimelineUser user;
        user.openSession(session);
        user.clickChart("steps", static_cast<double>(tallest.step) + 0.5);
        user.look();
        QCOMPARE(user.listed(), fmt::format("Spans of step {}", tallest.step));

        const std::vector<Span> spans = SessionReader(session).spans(tallest.step);
        std::multiset<std::string> expected;
        for (const Span& span : spans) {
            const TimeRange time{to_seconds(span.start), to_seconds(span.end)};
            expected.insert(fmt::format(
                "{} {} {} {}", span.worker < 0 ? "Copy stream" : fmt::format("Worker {}", span.worker),
                format_figure((time.from - tallest.requested_s) * 1000), format_figure(time.length() * 1000),
                span.rows));
            QVERIFY(user.lanes.shown().contains(time));
            const Lane& lit =
                user.lanes.scene().focus->batch->tracks.lane(user.lanes.scene().plan().lane_of(span.worker));
            QVERIFY(
                std::any_of(lit.begin(), lit.end(), [&](const Piece& piece) { return piece.time == time; }));
        }
        std::multiset<std::string> shown;
        std::int64_t misses = 0;
        for (const ListingRow& row : std::span(user.rows("spans")).subspan(2)) {
            const std::vector<Cell>& cells = row.cells;
            shown.insert(
                fmt::format("{} {} {} {}", cells[1].text, cells[2].text, cells[3].text, cells[4].text));
            if (row.link) misses += std::stoi(cells[5].text);
        }
        QVERIFY(spans.size() > 1 && shown == expected);
        QCOMPARE(misses, tallest.served[Tier::Source]);
        QCOMPARE(user.rows("spans")[0].cells[3].text, format_figure(tallest.wait_ms));
    }

    void zoomsAndPans() {
        const Scratch folder;
        TimelineUser user;
        user.openSession(scripted(folder, 2000));
        user.look();
        LaneView& lanes = user.lanes;
        QVERIFY(lanes.shown().contains({0, 20}));
        QCOMPARE(user.rows("spans")[0].cells[0].text, "Step 1,234");

        const QPoint pointer = user.pointAt(2, 7);
        const double under_pointer = lanes.scene().timeAt(pointer.x());
        user.turnWheel(pointer, {0, 20});
        QVERIFY(lanes.shown().length() < 0.2 && near(lanes.scene().timeAt(pointer.x()), under_pointer));
        QCOMPARE(user.text("timeShown"), qt(format_figure(lanes.shown().length() * 1000)) + " ms shown");
        TimelineUser::drag(&lanes, pointer, pointer + QPoint(90, 0));
        QVERIFY(near(lanes.scene().timeAt(pointer.x() + 90), under_pointer) && user.selection().empty());

        const TimeRange before = lanes.shown();
        user.turnWheel(pointer, {-1, 0});
        user.type(Qt::Key_D);
        user.type(Qt::Key_Right);
        user.type(Qt::Key_A);
        QVERIFY(near(lanes.shown().from, before.from + 0.2 * before.length()));
        user.click("zoomOut");
        user.type(Qt::Key_W);
        QVERIFY(near(lanes.shown().length(), before.length() * 2 / 1.5));
        const double from = lanes.shown().from;
        auto* scroll = user.find<QScrollBar>("timelineScroll");
        QTest::mouseClick(scroll, Qt::LeftButton, {}, {scroll->width() - 40, 5});
        QVERIFY(near(lanes.shown().from, from + lanes.shown().length()));

        auto* map = user.find<RunMap>();
        TimelineUser::drag(map, map->pointAt(2), map->pointAt(15));
        QVERIFY(near(lanes.shown().middle(), 15, 0.05));
        user.type(Qt::Key_End);
        QVERIFY(lanes.shown().contains({19.95, 20}));
        user.type(Qt::Key_Home);
        QVERIFY(lanes.shown().contains({0, 0.05}));
        user.type(Qt::Key_F);
        QVERIFY(lanes.shown().contains({0, 20}));
    }

    void spansLeadToStepsAndPicks() {
        const Scratch folder;
        TimelineUser user;
        user.openSession(scripted(folder, 2000));
        user.look();
        LaneView& lanes = user.lanes;
        const LanePlan plan = lanes.scene().plan();
        QVERIFY(
            user.hoverAt(user.pointAt(plan.loop(), asked_at(kStall))).contains("The slowest is step 1,234"));
        auto* map = user.find<RunMap>();
        QTest::mouseClick(map, Qt::LeftButton, {}, map->pointAt(asked_at(kStall)));
        QCOMPARE(user.selection().step(), kStall);
        user.click("zoomOut");
        user.settle();
        QVERIFY(lanes.shown().contains({asked_at(kStall), asked_at(kStall + 1)}) &&
                lanes.shown().length() < 0.03);

        user.click("zoomOut");
        user.click("zoomOut");
        user.settle();
        const TimeRange shown = lanes.shown();
        const QPoint span = user.pointAt(plan.lane_of(1), asked_at(1235) + 0.001) + QPoint(0, 8);
        QVERIFY(user.colourAt(span) != colour(Ink::Decode));
        QTest::mouseClick(&lanes, Qt::LeftButton, {}, span);
        user.settle();
        QCOMPARE(user.selection().step(), 1235);
        QVERIFY(user.listed() == "Spans of step 1,235" && lanes.shown() == shown);
        QCOMPARE(user.colourAt(span), colour(Ink::Decode));
        const QString hover = user.hoverAt(user.pointAt(plan.lane_of(0), asked_at(1235) + 0.0005));
        for (const char* part :
             {"part 1 of 2", "2 samples, 1 from the source", "read 750 µs (75%)", "order is not recorded"})
            QVERIFY2(hover.contains(QString::fromUtf8(part)), qPrintable(hover));

        // The longer part comes first, and leads to its slowest pick.
        user.clickRow("spans", 2);
        QCOMPARE(user.selection(), Selection::of_pick({7, 0, 1, 0}, 1235));
        QVERIFY(lanes.shown() == shown);

        TimelineUser::drag(&lanes, user.pointAt(2, asked_at(1233) + 0.005),
                           user.pointAt(2, asked_at(1235) + 0.005), Qt::ShiftModifier);
        user.settle();
        QCOMPARE(user.selection(), Selection::of_steps(1233, 1235));
        QVERIFY(user.rows("spans").size() == 3 && user.rows("spans")[0].cells[0].text == "Step 1,234");
        for (int i = 0; i < 20; ++i) user.type(Qt::Key_Period);
        user.type(Qt::Key_Comma);
        user.settle();
        QCOMPARE(user.selection().step(), 1254);
        QVERIFY(lanes.shown().contains({asked_at(1254), asked_at(1255)}) &&
                near(lanes.shown().length(), shown.length()));
    }

    void manyWorkersScrollToTheOneThatFinishedLast() {
        const Scratch folder;
        TimelineUser user;
        user.openSession(scripted(folder, 20, 40));
        user.look();
        const auto in_view = [&](int worker) {
            const LaneScene scene = user.lanes.scene();
            return scene.workers().contains(scene.rectOf(scene.plan().lane_of(worker)));
        };
        QVERIFY(in_view(0) && !in_view(39));
        user.clickRow("spans", 3);
        user.settle();
        QVERIFY(in_view(39) && !in_view(0));
        user.turnWheel({20, 100}, {0, 60});
        QVERIFY(in_view(0));
    }

    void followsALiveRunUntilItIsPanned() {
        const Scratch folder;
        TimelineUser user;
        user.dropAndRun(test::synthetic(folder, test::kEndless));
        user.look();
        user.turnWheel(user.lanes.rect().center(), {0, 6});
        EVENTUALLY(user.follows() && user.lanes.shown().from > 0.3);
        QVERIFY(user.lanes.shown().contains({user.end(), user.end()}));

        user.type(Qt::Key_Left);
        const TimeRange held = user.lanes.shown();
        EVENTUALLY(user.end() > held.to + 0.3);
        QVERIFY(!user.follows() && user.lanes.shown() == held);
        QTest::mouseClick(user.find<QCheckBox>("followLive"), Qt::LeftButton, {},
                          {6, user.find<QCheckBox>("followLive")->height() / 2});
        QVERIFY(user.lanes.shown().contains({user.end(), user.end()}));

        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped") && !user.find<QCheckBox>("followLive")->isEnabled());
        QCOMPARE(sum_of(user.lanes.scene().data.whole->tracks.lane(user.lanes.scene().plan().loop())).count,
                 SessionReader(user.session()).step_count());
    }

    void gainsLanesAsTheRunGainsWorkers() {
        const Scratch folder;
        const fs::path session = scripted(folder, 10, 4);
        Database(session, Database::Access::Write).execute("UPDATE run SET workers = 2");
        const Timeline before = read_on(session, nullptr);
        Database(session, Database::Access::Write).execute("UPDATE run SET workers = 4, prefetch = 3");
        const Timeline after = read_on(session, &before);
        QCOMPARE(after.plan.workers, 4);
        QCOMPARE(after.plan.request_rows, 3);
        QVERIFY(after.tracks.lane(after.plan.lane_of(1)).empty());
        QCOMPARE(sum_of(after.tracks.lane(after.plan.lane_of(3))).count, 10);
    }

    void followsAnotherProcess() {
        const Scratch folder;
        const fs::path session = folder / "other.feedscope";
        QProcess writer;
        writer.start(FEEDSCOPE_PROGRAM, {"run", qt(test::synthetic(folder, test::kEndless).native()), "-o",
                                         qt(session.native())});
        EVENTUALLY(SessionReader::is_session(session));
        TimelineUser user;
        user.openSession(session);
        user.look();
        const double first_seen = user.end();
        EVENTUALLY(user.follows() && user.lanes.shown().to > first_seen + 0.5 && user.end() > first_seen);
        writer.kill();
        writer.waitForFinished();
        EVENTUALLY(!user.follows());
        QCOMPARE(user.lanes.scene().data.whole->tracks.next_step(), SessionReader(session).step_count());
    }

    void anUnrecordedRunSaysSo() {
        const Scratch folder;
        TimelineUser user;
        user.openSession(scripted(folder, 10));
        user.look();
        const fs::path session = test::recorded(test::synthetic(folder, ""), {"run.record=false"});
        user.openSession(session);
        EVENTUALLY(!user.find<TimelinePage>()->isReading());
        QVERIFY(!user.lanes.hasSteps() && user.rows("spans").empty());
        user.click("zoomIn");
        user.type(Qt::Key_Period);
        QTest::mouseClick(&user.lanes, Qt::LeftButton);
        QVERIFY(user.selection().empty());
        VERIFY_CONTAINS(why_no_timeline(*read_all(session).whole), "Set run.record to true");
    }

    void foldingKeepsCountsStagesAndTheSlowestStep() {
        constexpr std::int64_t kSteps = 30000;
        const Scratch folder;
        const fs::path session = scripted(folder, kSteps);
        TimelineData data = read_all(session);
        const LanePlan& plan = data.whole->plan;
        QVERIFY(std::ssize(data.whole->tracks.lane(plan.loop())) < kSteps / 3);
        for (const double grain : {0.25, 8.0}) {
            const Lane steps = data.pieces(plan.loop(), {0, 301}, grain);
            QVERIFY(steps.size() <= 301 / grain + 1);
            QCOMPARE(sum_of(steps).count, kSteps);
            QCOMPARE(overlapping(steps, {asked_at(kStall), asked_at(kStall)})[0].longest.step, kStall);
            const Piece reads = sum_of(data.pieces(plan.lane_of(0), {0, 301}, grain));
            QCOMPARE(reads.count, kSteps);
            QVERIFY(near(reads.work[Stage::Read], 22.5, 0.01) && near(reads.work[Stage::Collate], 7.5, 0.01));
        }
        QVERIFY(near(busy_share(data.whole->tracks.lane(plan.lane_of(1)), {100, 200}), 0.2, 0.001));

        const TimeRange window{asked_at(kStall) - 0.0205, asked_at(kStall) + 0.0305};
        const double grain = grain_for(1e-4);
        QVERIFY(data.lacks_detail(window, grain));
        data.detail =
            std::make_shared<const Tracks>(read_detail(session, *data.whole, window, grain, nullptr, {}));
        QVERIFY(!data.lacks_detail(window, grain) && data.lacks_detail({200, 200.05}, grain));
        const Lane decodes = data.pieces(plan.lane_of(1), window, grain);
        QCOMPARE(decodes.size(), 5);
        QVERIFY(!decodes[2].is_fold() && near(decodes[2].time.from, 12.34) &&
                near(decodes[2].time.to, 12.345));
        // Beyond the detail, the whole run's folds fill in.
        QVERIFY(near(sum_of(data.pieces(plan.lane_of(0), {0, 301}, grain)).busy, 30, 0.01));
    }

    void theQueueHoldsWhatIsReadyAndNotYetDelivered() {
        const LanePlan plan({.device = "cpu", .workers = 1, .prefetch = 3});
        Tracks tracks(plan, grain_for(0), {});
        // Ready at 1, 3 and 2 s; delivered at 4, 6 and 7 s. The third is of no use before the second.
        for (std::int64_t step = 0; step < 3; ++step)
            tracks.add({.step = step,
                        .start_s = std::array{4., 6., 7.}[step],
                        .latency_ms = std::array{1e3, 3e3, 2e3}[step]},
                       {}, {});
        tracks.finish();
        std::vector<std::array<double, 3>> levels;
        for (const Piece& piece : tracks.lane(plan.queue()))
            levels.push_back({piece.time.from, piece.time.to, piece.waited / piece.busy});
        QVERIFY((levels == std::vector<std::array<double, 3>>{{1, 3, 1}, {3, 4, 3}, {4, 6, 2}, {6, 7, 1}}));
    }

    void aResidentLoadIsToldFromTheFirstBatch() {
        const Scratch folder;
        const fs::path session =
            test::recorded(test::synthetic(folder, ""), {"loader.mode=resident", "loader.workers=2"});
        const TimelineData data = read_all(session);
        const std::vector<ListingRow> rows = read_focus(session, *data.whole, {0, 0}, {}).listing.rows;
        QVERIFY(rows[2].cells[0].text == "Resident load" && rows[2].cells[4].text == "256");
        int picks = 0;
        for (const ListingRow& row : std::span(rows).subspan(3)) picks += std::stoi(row.cells[4].text);
        QCOMPARE(picks, 32);
        VERIFY_CONTAINS(read_focus(session, *data.whole, {24, 24}, {}).listing.why_empty, "ended before");
    }

    void aBatchThatLostRowsClaimsNoPicksForItsParts() {
        const Span headers{0, 4, 0, kMs, {{kMs}}};
        const Span part{0, 2, kMs, 3 * kMs, {{kMs, kMs}}};
        const Span transform{1, 3, 3 * kMs, 4 * kMs, {{0, 0, kMs}}};
        const std::vector<SpanRole> roles =
            roles_of(std::array{headers, part, part, transform}, {.step = 5, .served = {{0, 3}}},
                     {.samples = 99, .batch_size = 4});
        QVERIFY(roles[0].kind == Role::Headers && roles[3].kind == Role::Transform);
        QCOMPARE(title_of(roles[2]), "Part 2 of 2");
        QVERIFY(picks_by_span(roles, std::vector<PickTrace>(3))[1].empty());
        QCOMPARE(picks_by_span(roles, std::vector<PickTrace>(4))[2].size(), 2);
    }
};

FEEDSCOPE_TEST(TimelineTest);

}  // namespace feedscope

#include "timeline_test.moc"
