#include <QPushButton>
#include <QSpinBox>
#include <numeric>

#include "cut_text.h"
#include "feedscope/block/npy_writer.h"
#include "feedscope/inspect/view_batch.h"
#include "feedscope/pages/tiers/tier_memory.h"
#include "feedscope/session/database.h"
#include "fixtures.h"
#include "script_session.h"
#include "support/test_registry.h"
#include "widgets/pdf/pdf_report.h"
#include "widgets/timeline/lane_view.h"
#include "widgets/views/probe_panel.h"
#include "widgets/views/view_sheet.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::kMs;
using test::Scratch;
using test::ScriptSession;
using test::watched_run;
using test::WindowUser;

// Every cell of a listing that is in sight, a line for each row.
QString cellsOf(const WindowUser& user, const QString& name) {
    const auto* view = user.find<ListingView>(name);
    if (!view || !view->isVisible()) return {};
    QString text;
    for (const ListingRow& row : view->listing().rows) {
        for (const Cell& cell : row.cells) text += qt(cell.text) + '|';
        text += '\n';
    }
    return text;
}

const Chart& chartOf(const WindowUser& user, const QString& name) {
    return user.find<ChartView>(name)->chart();
}

std::vector<Mark> marksOf(const Chart& chart, Mark::Kind kind) {
    std::vector<Mark> marks;
    std::ranges::copy_if(chart.marks, std::back_inserter(marks),
                         [&](const Mark& mark) { return mark.kind == kind; });
    return marks;
}

void moveTo(QWidget* widget, const QPoint& point) {
    QMouseEvent move(QEvent::MouseMove, point, widget->mapToGlobal(point), {}, {}, {});
    QApplication::sendEvent(widget, &move);
}

// Four pictures of 3×8×8, whose elements count up from 0, with a NaN in row 2 at x 5, y 3 of the second
// channel.
constexpr int kRowElements = 3 * 8 * 8;
KeptBatch spoiledBatch(std::int64_t step) {
    std::vector<float> values(test::kRows * kRowElements);
    std::iota(values.begin(), values.end(), 0.0F);
    values[2 * kRowElements + 64 + 3 * 8 + 5] = std::numeric_limits<float>::quiet_NaN();
    const std::vector<std::int64_t> labels{7, 8, 9, 6};
    KeptBatch batch{step,
                    {},
                    {TensorBlock::from<float>(values, {4, 3, 8, 8}).with_name("image"),
                     TensorBlock::from<std::int64_t>(labels, {4}).with_name("label")}};
    for (std::int64_t row = 0; row < test::kRows; ++row)
        batch.rows.push_back(
            {step, row, {4 * step + row}, fmt::format("/data/photos/cats/{}.jpg", 4 * step + row)});
    return batch;
}

RunInfo rankOf(std::int64_t rank) {
    RunInfo info = watched_run();
    info.rank = rank;
    info.world_size = info.ranks_on_host = 2;
    info.samples = info.sampler_picks = 240;
    info.watched.sampler = "DistributedSampler";
    return info;
}

}  // namespace

class ScriptTest : public QObject {
    Q_OBJECT

private slots:
    void problemsLeadTheOverviewAndOpenTheirEvidence() {
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.add_steps(0, 12);
        WindowUser user;
        user.openSession(run.file());
        QTRY_VERIFY(user.sees("verdict", "The model waits"));
        QCOMPARE(cellsOf(user, "problems"), "");

        run.violate({.guard = "finite",
                     .context = "batch",
                     .message = "NaN in <b>image</b>",
                     .key = PickKey{45},
                     .origin = "/data/photos/cats/45.jpg"});
        run.finish();
        QTRY_COMPARE(cellsOf(user, "problems"),
                     "fault|The finite guard fired at step 11. Sample: cats/45.jpg. NaN in <b>image</b>.|\n");
        auto* const problems = user.find<ListingView>("problems");
        QVERIFY(problems->mapToGlobal(QPoint()).y() <
                user.find<QLabel>("verdict")->mapToGlobal(QPoint()).y());
        QTest::mouseClick(problems->viewport(), Qt::LeftButton, {},
                          problems->visualRect(problems->model()->index(0, 1)).center());
        QTRY_VERIFY(!problems->isVisible());
    }

    void everyPageCopesWithLittleKnown_data() {
        QTest::addColumn<bool>("isWatched");
        QTest::addColumn<QList<int>>("lengths");
        QTest::newRow("watched, no step") << true << QList<int>();
        QTest::newRow("watched") << true << QList{1, 12, 3, 20, 1, 7};
        QTest::newRow("our loader, resumed") << false << QList{2, 12, 12, 12, 12, 6};
    }

    void everyPageCopesWithLittleKnown() {
        QFETCH(bool, isWatched);
        QFETCH(QList<int>, lengths);
        RunInfo info = watched_run();
        info.samples = info.steps_per_epoch = info.sampler_picks = info.prefetch = 0;
        info.workers = 1;
        info.watched = {"Stream"};
        if (!isWatched) info.source_kind = "dataset";
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", info);
        run.loss_every = 0;
        for (std::int64_t epoch = isWatched ? 0 : 7; const int length : lengths)
            run.add_steps(epoch++, length);
        WindowUser user;
        user.openSession(run.file());
        const QString steps = QString("%1 steps").arg(std::reduce(lengths.begin(), lengths.end()));

        for (const bool is_live : {true, false}) {
            if (!is_live) run.finish();
            EVENTUALLY(user.text("progress") == steps &&
                       user.sees("state", is_live ? "Running" : "Finished"));
            for (const Selection& selection : {Selection(), Selection::of_step(14),
                                               Selection::of_steps(1, 30), Selection::of_sample(2, 14)}) {
                user.window.navigator().select(selection);
                for (int page = 0; page <= static_cast<int>(PageId::Compare); ++page) {
                    user.showPage(static_cast<PageId>(page));
                    QTest::qWait(20);
                    user.window.grab();
                    QCOMPARE(user.messages(), "");
                    QVERIFY(user.text("inspected") != "Could not inspect");
                }
            }
        }
        exportPdf({&run.file(), 1}, folder / "run.pdf", {});
        QVERIFY(read_file(folder / "run.pdf").starts_with("%PDF"));
    }

    void epochsOfAnyNumberAndLengthLeadToTheirSteps() {
        RunInfo info = watched_run();
        info.source_kind = "dataset";
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", info);
        for (std::int64_t epoch = 7; const int length : {3, 30, 1, 30, 11}) run.add_steps(epoch++, length);
        WindowUser user;
        user.openSession(run.finish());
        QVERIFY(!user.can("run"));
        QVERIFY(cellsOf(user, "loaderSettings").contains("Batch size|4|"));

        const std::vector<Mark> epochs = marksOf(chartOf(user, "steps"), Mark::Kind::Epoch);
        QCOMPARE(epochs.at(3).label, "Epoch 10");
        QCOMPARE(epochs.at(3).x, 34);
        user.clickChart("steps", 35.5);
        EVENTUALLY(cellsOf(user, "Missed samples").startsWith("7:0:10|"));
        user.clickRow("Missed samples", 0);
        EVENTUALLY(cellsOf(user, "Its picks") ==
                   "7:0:8|4|tier off|\n7:0:10|35|tier off|\n7:0:11|65|tier off|\n");

        user.showPage(PageId::Tiers);
        EVENTUALLY(chartOf(user, "served").columns.size() == 5);
        QCOMPARE(chartOf(user, "served").x.ticks.front().label, "epoch 7");
        user.clickChart("served", 10.5);
        QCOMPARE(user.selection(), Selection::of_steps(34, 63));

        user.showPage(PageId::Latency);
        EVENTUALLY(cellsOf(user, "latencyByEpoch").startsWith("7|3|"));
        user.choose("latencyScope", "One");
        EVENTUALLY(user.text("latencyScopeSize") == "3 steps");
        for (const char* size : {"30 steps", "1 step", "30 steps", "11 steps"}) {
            QTest::keyClick(user.find<QSpinBox>("latencyEpoch"), Qt::Key_Up);
            EVENTUALLY(user.text("latencyScopeSize") == size);
        }
    }

    void aWatchedLoaderIsDescribedInItsOwnTerms() {
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        for (const int epoch : {0, 1}) {
            run.add_steps(epoch, 30);
            run.measure_memory(20 + 30 * epoch, 20);
            run.recorder().add_loop_records(
                {.transforms = {{epoch, 0, "RandomResizedCrop", 120, 150}, {epoch, 1, "ToTensor", 120, 30}}});
        }
        WindowUser user;
        user.openSession(run.finish());

        QVERIFY(cellsOf(user, "work").contains("RandomResizedCrop|1.25|"));

        QCOMPARE(user.window.workspace().overview()->figures[3].value, "190");
        QVERIFY(user.find<QWidget>("tryBest")->isVisible() && !user.find<QWidget>("whatIfBest")->isVisible());
        user.click("copyBest");
        QVERIFY(QApplication::clipboard()->text().startsWith("num_workers="));

        QVERIFY(cellsOf(user, "loaderSettings").contains("num_workers|2|"));
        QVERIFY(cellsOf(user, "scriptFacts").contains("/home/me/train.py"));
        QVERIFY(!user.can("run") && !user.can("save") && !user.find<QWidget>("pipelineTabs")->isVisible());
        QVERIFY(user.find<QAction>("run")->toolTip().contains("Choose the interpreter"));
        QCOMPARE(user.text("setup"), "train.py on cpu · 2 workers");

        user.clickChart("steps", 40.5);
        EVENTUALLY(cellsOf(user, "Work for this batch").startsWith("__getitem__|12.0 ms|"));
        QCOMPARE(cellsOf(user, "Served by"), "");
        user.clickRow("Slowest samples", 0);
        EVENTUALLY(cellsOf(user, "facts").contains("__getitem__|4.00 ms|"));

        user.showPage(PageId::Tiers);
        QVERIFY(user.sees("noTiers", "A DataLoader has no tiers"));
        EVENTUALLY(chartOf(user, "eachWorker").series.size() == 2);
        QCOMPARE(chartOf(user, "eachWorker").series[0].last(), 50 * kMiB);
        QCOMPARE(chartOf(user, "totalMemory").series[0].last(), 190 * kMiB);

        user.showPage(PageId::Latency);
        EVENTUALLY(cellsOf(user, "latencyMeasures").contains("One __getitem__|240|2.00|4.00|"));
        QVERIFY(!user.find<QWidget>("latencyByTier")->isVisible());
        user.clickRow("latencyMeasures", 3);
        EVENTUALLY(qt(chartOf(user, "histogram").why_empty).contains("not known apart"));
        user.showPage(PageId::Data);
        QVERIFY(user.text("dataDetail").endsWith("/data/photos") &&
                !user.find<QWidget>("check")->isEnabled());
        user.showPage(PageId::WhatIf);
        QVERIFY(user.sees("scriptAdvice", "Raise num_workers"));
        user.showPage(PageId::Guards);
        EVENTUALLY(user.rows("guardChecks").size() == 2);
        QVERIFY(cellsOf(user, "guardChecks").contains("needs feedscope.log(loss="));

        user.drop(test::synthetic(folder, ""));
        EVENTUALLY(user.can("run") && user.find<QWidget>("pipelineTabs")->isVisible());
    }

    void aCurveTakesThePlaceOfTheLossWhileTheRunGoesOn() {
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.loss_every = 10;
        run.add_steps(0, 25);
        WindowUser user;
        user.openSession(run.file());
        EVENTUALLY(chartOf(user, "loss").columns.size() == 3);
        QCOMPARE(chartOf(user, "loss").series.back().values,
                 (std::vector<std::optional<double>>{100, 90, 80}));
        QVERIFY(!user.find<QWidget>("curve")->isVisible());

        run.recorder().add_loop_records({.metrics = {{3, "lr", 3e-8}, {9, "lr", 2e-8}}});
        EVENTUALLY(user.find<QWidget>("curve")->isVisible());
        user.choose("curve", "lr");
        QCOMPARE(chartOf(user, "loss").heading.title, "lr");
        QVERIFY(chartOf(user, "loss").y.high < 1e-7);

        run.recorder().add_loop_records({.metrics = {{20, "grad_norm", 5}, {20, "lr", 1e-8}}});
        EVENTUALLY(chartOf(user, "loss").series.back().last() == 1e-8);
        QCOMPARE(user.find<QComboBox>("curve")->currentText(), "lr");
        user.clickChart("loss", 9.5);
        QCOMPARE(user.selection(), Selection::of_step(9));
    }

    void longRunsKeepTheirPeaksInBoundedRoom() {
        Curves curves;
        for (std::int64_t step = 0; step < 100'000; ++step) {
            curves.add({step, "norm", step == 77'777 ? 500 : step == 90'001 ? std::nan("") : 1});
            if (step < 200) curves.add({step, fmt::format("name {}", step), 0});
        }
        QCOMPARE(curves.by_name.size(), Curves::kMost);
        const Chart chart = curve_chart(curves.by_name.at("norm"), {.x = step_axis(100'000, 14)});
        QVERIFY(std::ssize(chart.columns) <= kMostColumns);
        QCOMPARE(chart.columns[77'777 / 256].link, Link{Selection::of_step(77'777)});
        QCOMPARE(chart.series.back().values[77'777 / 256].value_or(0), 1 + 499.0 / 256);
        QCOMPARE(chart.marks.at(0).link, Link{Selection::of_step(90'001)});

        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.wait = 1000 * kMs;
        for (int second = 0; second < 1500; ++second) {
            run.add_steps(0, 1);
            run.measure_memory(second == 701 ? 900 : 20, 20);
        }
        const MemoryCharts memory = MemoryFollower(run.finish()).look();
        QVERIFY(memory.total.columns.size() <= 301);
        QCOMPARE(std::ranges::max(memory.total.series[0].values), 1040 * kMiB);
        QCOMPARE(std::ranges::min(memory.total.series[0].values), 160 * kMiB);
    }

    void aPauseIsShownApartFromTheSteps() {
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.sync = 4 * kMs;
        run.add_steps(0, 30);
        run.pause("validation", 2000 * kMs);
        run.add_steps(1, 30);
        WindowUser user;
        user.openSession(run.finish());
        QCOMPARE(cellsOf(user, "pauses"), "validation|1|2.00|\n");
        QVERIFY(chartOf(user, "steps").y.high < 100);

        user.window.grab();
        const auto* strip = user.find<ChartView>("steps");
        QTest::mouseClick(strip->canvas(), Qt::LeftButton, {}, QPoint(strip->pointAt(30).x(), 39));
        QCOMPARE(user.window.navigator().page(), PageId::Timeline);
        QCOMPARE(user.selection(), Selection::of_step(29));
        EVENTUALLY(cellsOf(user, "Pauses") == "validation|2,000 ms|\n");
        QVERIFY(cellsOf(user, "Training loop").contains("compute|6.00 ms|20.0%|\ncollectives|4.00 ms|"));

        auto* lanes = user.find<LaneView>();
        EVENTUALLY(lanes->hasSteps());
        lanes->showTimes({0, 3.8});
        const LaneScene scene = lanes->scene();
        const QPoint inside(scene.xAt(2.7), scene.rectOf(scene.plan().loop()).center().y());
        QCOMPARE(lanes->grab().toImage().pixelColor(inside), colour(Ink::Secondary));
        moveTo(lanes, inside);
        QVERIFY(QToolTip::text().contains("Pause: validation"));
    }

    void aKeptBatchOpensFromItsViolationAndIsExported() {
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.add_steps(0, 6);
        run.violate({.guard = "finite", .context = "loss", .message = "the loss is NaN"});
        const KeptBatch batch = spoiledBatch(5);
        run.recorder().add_loop_records({.batches = {batch}});
        run.add_steps(0, 6);
        WindowUser user;
        user.openSession(run.finish());

        user.clickRow("latestViolations", 0);
        auto* sheet = user.find<ViewSheet>("batchSheet");
        EVENTUALLY(sheet->isVisible() && sheet->tiles().size() == 4 && sheet->tiles()[3].sight);
        QVERIFY(user.text("viewNotice").endsWith("NaN or Inf in 1 of 4 rows."));
        for (std::size_t row = 0; row < 4; ++row)
            QCOMPARE(sheet->tiles()[row].bad_fields, row == 2 ? "image" : "");
        QCOMPARE(sheet->tiles()[2].origin, "cats/22.jpg");
        QCOMPARE(sheet->tiles()[2].label, "9");

        const auto* values = user.find<ChannelTableView>("probeValues");
        EVENTUALLY(values->accessibleName().startsWith("As stored 413 NaN 541"));
        const QRect first = sheet->tileRect(0);
        moveTo(sheet, first.topLeft() + QPoint(first.width() * 3 / 16, 2));
        EVENTUALLY(values->accessibleName().startsWith("As stored 1.00 65.00 129"));
        QTest::mouseClick(sheet, Qt::LeftButton, {}, sheet->tileRect(1).center());
        QCOMPARE(user.selection(), Selection::of_pick({21}, 5));
        QVERIFY(sheet->isVisible() && sheet->current() == 1);

        user.click("exportBatch");
        user.answerDialog(folder.path());
        EVENTUALLY(user.messages().contains("image.npy"));
        QCOMPARE(read_file(folder / "run-step5/image.npy"),
                 npy_bytes(batch.fields[0].metadata().type, batch.fields[0].bytes().data()));

        user.showPage(PageId::Guards);
        EVENTUALLY(user.sees("whyNoEvidence", "This step's batch was kept"));
        QVERIFY(user.text("caseAdvice").contains("grad_norm"));
        user.click("showPick");
        EVENTUALLY(sheet->isVisible() && sheet->current() == 2);
    }

    void aKeptFieldWithoutRowsIsNamedButNotShown() {
        const std::vector<float> values{1, 2, HUGE_VALF};
        KeptBatch batch = spoiledBatch(0);
        batch.fields = {TensorBlock::from<float>(values, {3}).with_name("edges")};
        const KeptView view(batch, "edges");
        QCOMPARE(view.rows(), 0);
        VERIFY_CONTAINS(view.notice().text, "NaN or Inf in edges");
    }

    void faultsOfWorkersSayWhatToDo() {
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.add_steps(0, 2);
        run.violate({.guard = "workers",
                     .context = "random",
                     .message = "workers 0 and 1 draw alike",
                     .field = "numpy"});
        run.violate(
            {.guard = "workers", .context = "duplicates", .message = "workers 0 and 1 deliver alike"});
        run.violate({.guard = "finite",
                     .context = "gradients",
                     .message = "NaN in fc.weight. Its batch was too large to keep.",
                     .field = "fc.weight"});
        WindowUser user;
        user.openSession(run.finish());
        user.showPage(PageId::Guards);
        EVENTUALLY(user.rows("violations").size() == 3);
        for (int row = 0; const char* remedy : {"worker_init_fn", "get_worker_info", "set_detect_anomaly"}) {
            user.clickRow("violations", row++);
            EVENTUALLY(user.text("caseAdvice").contains(remedy));
        }
        QVERIFY(user.text("whyNoEvidence").endsWith("Its batch was too large to keep."));
    }

    void aWatchedLoadersViewsAreItsThumbnails() {
        const Scratch folder;
        test::write_picture(folder / "view.png", test::wavy_picture(16, 16, 1));
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.add_steps(0, 1);
        run.add_steps(1, 3);
        run.recorder().offer_views([png = read_file(folder / "view.png")] {
            return std::vector<ViewRecord>{{.step = 3, .key = {8, 0, 1}, .format = "png", .thumbnail = png}};
        });
        WindowUser user;
        user.openSession(run.finish());
        user.showPage(PageId::Views);
        auto* sheet = user.find<ViewSheet>("batchSheet");
        EVENTUALLY(sheet->tiles().size() == 1);
        QCOMPARE(sheet->tiles()[0].look->thumbnail, read_file(folder / "view.png"));
        QCOMPARE(user.text("viewNotice"), "Only 1 of this step's 4 rows is stored.");
        QTest::mouseClick(sheet, Qt::LeftButton, {}, sheet->tileRect(0).center());
        QCOMPARE(user.selection(), Selection::of_pick({8, 0, 1}, 3));
    }

    void aProgramsOwnTransformIsNoMismatch() {
        const Scratch folder;
        const fs::path session = test::recorded(test::synthetic(folder, "[run]\nepochs = 1\n"));
        Database(session, Database::Access::Write).execute("UPDATE views SET checksum = checksum / 2");
        for (const char* notice : {"Mismatch", "Shown before the program's own transform"}) {
            WindowUser user;
            user.openSession(session);
            user.clickChart("steps", 7.5);
            user.showPage(PageId::Views);
            EVENTUALLY(user.sees("viewNotice", notice));
            auto* sheet = user.find<ViewSheet>("batchSheet");
            QTest::mouseClick(sheet, Qt::LeftButton, {}, sheet->tileRect(0).center());
            EVENTUALLY(!sheet->isVisible() && user.sees("viewNotice", notice));
            Database(session, Database::Access::Write).execute("UPDATE run SET own_transform = 1");
        }
    }

    void ranksAreTakenTogether() {
        const Scratch folder;
        ScriptSession quick(folder / "run.rank0.feedscope", rankOf(0));
        ScriptSession slow(folder / "run.rank1.feedscope", rankOf(1));
        quick.wait = kMs;
        quick.compute = 49 * kMs;
        quick.sync = 40 * kMs;
        slow.wait = 40 * kMs;
        slow.sync = kMs;
        for (ScriptSession* rank : {&quick, &slow}) rank->add_steps(0, 30);
        quick.add_steps(1, 30);
        WindowUser user;
        user.openSession(quick.finish());
        EVENTUALLY(user.text("rankVerdict").contains("ank 1"));
        EVENTUALLY(test::paintedText(*user.find<QAbstractItemView>("sessions")->viewport())
                       .contains("epoch 1 Rank 0 · Finished"));

        // The open rank has ended, and the other goes on.
        user.showPage(PageId::Guards);
        slow.add_steps(1, 30);
        slow.violate({.guard = "finite", .context = "loss", .message = "the loss is NaN"});
        slow.finish();
        EVENTUALLY(cellsOf(user, "auditFindings").contains("No two ranks share a pick"));
        EVENTUALLY(user.rows("auditFindings").at(0).cells.at(1).note.find("480") != std::string::npos);
        user.press(QKeySequence("Ctrl+E"));
        user.answerDialog(folder / "job.html");
        EVENTUALLY(user.messages().contains("job.html"));
        VERIFY_CONTAINS(read_file(folder / "job.html"), "this report is about rank 1");
        user.showPage(PageId::Overview);
        EVENTUALLY(user.rows("ranks").at(1).cells.back().text == "1");
        QVERIFY(user.rows("ranks")[0].is_current);
        user.clickRow("ranks", 1);
        EVENTUALLY(user.session() == slow.file() && user.rows("ranks")[1].is_current);
        QCOMPARE(user.text("violationCount"), "1 violation");

        user.clickRow("ranks", 0);
        EVENTUALLY(user.session() == quick.file());
        user.drop(folder / "run.feedscope");
        EVENTUALLY(user.session() == slow.file());
        user.drop(folder / "run.rank5.feedscope");
        EVENTUALLY(user.messages().contains("run.rank5.feedscope"));
    }
};

FEEDSCOPE_TEST(ScriptTest);

}  // namespace feedscope

#include "script_test.moc"
