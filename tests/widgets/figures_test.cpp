#include <QAbstractSpinBox>
#include <QPushButton>
#include <QSettings>
#include <QWheelEvent>

#include "cut_text.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/output/export.h"
#include "feedscope/report/summary_text.h"
#include "feedscope/session/database.h"
#include "fixtures.h"
#include "script_session.h"
#include "support/test_registry.h"
#include "widgets/common/paragraph.h"
#include "widgets/overview/overview_page.h"
#include "widgets/overview/tier_gauges.h"
#include "widgets/sessions/session_view.h"
#include "window_user.h"

namespace feedscope {
namespace {

using test::Scratch;
using test::WindowUser;

// Photos that are decoded again and again, for a model that waits for them.
std::filesystem::path starvedPipeline(const Scratch& folder) {
    folder.write(
        "photos.toml",
        fmt::format("[source]\npath = '{}'\n[loader]\nbatch_size = 2\nprefetch = 2\n"
                    "[tiers]\nram = '100KiB'\ndisk = 0\n[[transform]]\nop = 'random_resized_crop'\n"
                    "size = 96\n[[transform]]\nop = 'color_jitter'\nbrightness = 0.4\ncontrast = "
                    "0.4\nsaturation = 0.4\n[workload]\nkind = 'fixed'\nstep_ms = 0.01\n[run]\nepochs = 4\n",
                    test::photos(folder).string()));
    return folder / "photos.toml";
}

// So that a figure of the wrong epochs, or the peak in place of the present, cannot pass by chance.
void makeEpochsDiffer(const std::filesystem::path& session) {
    Database database(session, Database::Access::Write);
    database.execute(
        "UPDATE epochs SET picks_per_s = 500 * (epoch + 1), wait_share = 0.2 * (epoch + 1), workers = 3");
    database.execute("UPDATE run SET workers = 21");
}

// Its last epoch waits longest, and is followed by a glance at another.
std::filesystem::path eventfulScript(const Scratch& folder, const std::string& name, std::int64_t workers) {
    RunInfo info = test::watched_run();
    info.workers = info.watched.num_workers = workers;
    test::ScriptSession run(folder / name, info);
    for (const int epoch : {0, 1, 2}) {
        run.wait = (10 + 10 * epoch) * test::kMs;
        run.add_steps(epoch, 30);
        run.measure_memory(20 + 30 * epoch, 20);
        run.recorder().add_loop_records({.metrics = {{30 * epoch, "lr", 0.1}},
                                         .transforms = {{epoch, 0, "RandomResizedCrop", 120, 150},
                                                        {epoch, 1, "RandomHorizontalFlip", 120, 30}}});
        LoopRecords looks;
        for (std::int64_t step = 30 * epoch; step < 30 * (epoch + 1); ++step)
            looks.stack_samples.push_back(
                {{{"/home/me/train.py", "__getitem__", 12, true}}, step, true, 12, step});
        run.recorder().add_loop_records(looks);
        run.pause("validation", 2000 * test::kMs);
    }
    run.violate({.guard = "finite",
                 .context = "batch",
                 .message = "NaN in image, first at [3, 0, 17, 90], in 1,024 of 150,528 elements of that row",
                 .key = PickKey{45},
                 .origin = "/data/photos/cats/45.jpg"});
    run.wait = test::kMs;
    run.add_steps(3, 2);
    return run.finish();
}

// The cell under `column` in the row that begins with `name`, once the listing is in sight and has it.
QString cellAt(const WindowUser& user, const QString& listing, const QString& name, std::size_t column) {
    for (const ListingRow& row : user.rows(listing)) {
        if (user.find<QWidget>(listing)->isVisible() && qt(row.cells[0].text) == name)
            return qt(row.cells.at(column).text);
    }
    return {};
}

QStringList tileTexts(const WindowUser& user, const QString& name) {
    QStringList texts;
    for (const QLabel* label : user.find<OverviewPage>()->findChildren<QLabel*>(name)) texts << label->text();
    return texts;
}

QString listedSessions(const WindowUser& user) {
    return test::paintedText(*user.find<SessionView>("sessions")->viewport());
}

void tryTheChange(WindowUser& user, const Overrides& changes) {
    const std::filesystem::path base = user.session();
    user.showPage(PageId::WhatIf);
    EVENTUALLY(user.sees("forecast", "Change a setting"));
    emit user.window.workspace().changesProposed(changes);
    EVENTUALLY(user.sees("forecast", "Predicted"));
    user.click("tryChanges");
    EVENTUALLY(user.session() != base && user.seesTheEnd("Finished"));
}

// Pages fill from other threads, so each is read once its painted text has stopped changing.
QStringList cutOnEveryPage(WindowUser& user) {
    const auto all_text = [&] {
        QString text;
        for (QWidget* widget : user.window.centralWidget()->findChildren<QWidget*>()) {
            if (widget->isVisible()) text += test::paintedText(*widget);
        }
        return text;
    };
    QStringList cut;
    const auto* tabs = user.find<QTabBar>("pageTabs");
    for (const QSize size : {QSize(1280, 720), QSize(1440, 900)}) {
        user.window.resize(size);
        for (int tab = 0; tab < tabs->count(); ++tab) {
            if (!tabs->isTabVisible(tab)) continue;
            user.showPage(static_cast<PageId>(tab));
            QString before;
            const auto has_settled = [&] {
                QTest::qWait(40);
                const QString text = all_text();
                return std::exchange(before, text) == text &&
                       !text.contains(QRegularExpression("ing[^.]{0,20}…"));
            };
            if (!QTest::qWaitFor(has_settled, test::kPatience))
                cut << tabs->tabText(tab) + " never settles: " + before;
            if (user.window.size() != size) cut << "the window is larger than asked";
            for (const QString& each : test::cutTexts(user.window, {}, {"flameGraph"}))
                cut << QString("%1 at %2: %3").arg(tabs->tabText(tab)).arg(size.width()).arg(each);
        }
    }
    return cut;
}

#define VERIFY_NONE(list)                                               \
    do {                                                                \
        const QStringList found = (list);                               \
        for (const QString& each : found) qWarning().noquote() << each; \
        QVERIFY(found.isEmpty());                                       \
    } while (false)

void turnWheel(const WindowUser& user, const QString& chart, double x, int notches,
               Qt::KeyboardModifier key) {
    const auto* view = user.find<ChartView>(chart);
    const QPoint point = view->pointAt(x);
    QWheelEvent wheel(point, view->canvas()->mapToGlobal(point), {}, {0, 120 * notches}, {}, key,
                      Qt::NoScrollPhase, false);
    QApplication::sendEvent(view->canvas(), &wheel);
}

}  // namespace

class FiguresTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        std::filesystem::remove_all(sessions_folder());
        QSettings().clear();
    }

    void cutTextIsNoticed() {
        QWidget sheet;
        sheet.resize(300, 200);
        const auto place = [&](QWidget* widget, int width, int row) {
            widget->setParent(&sheet);
            widget->setGeometry(0, 20 * row, width, 20);
        };
        place(new TextLine(Type::Body, Ink::Text, "This one has room"), 280, 0);
        place(new TextLine(Type::Body, Ink::Text, "/a/path/may/lose/its/end.jpg"), 80, 1);
        place(new QPushButton("Export…"), 120, 2);
        sheet.show();
        VERIFY_NONE(test::cutTexts(sheet));

        sheet.hide();
        place(named("short", new TextLine(Type::Body, Ink::Text, "A label that has no room")), 80, 3);
        place(named("narrow", new QLabel("A label that runs off its edge")), 80, 4);
        place(named("outside",
                    new QLabel("A label that runs off the edge of its parent, far off to the right")),
              900, 5);
        sheet.show();
        const QStringList cut = test::cutTexts(sheet);
        QCOMPARE(cut.size(), 3);
        QVERIFY(cut[0].contains("short") && cut[0].endsWith("elided"));
        QVERIFY(cut[1].contains("narrow") && cut[2].contains("outside") && cut[2].endsWith("clipped"));
    }

    void nothingIsCutInARunOrItsTrial() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(starvedPipeline(folder)));
        QStringList cut = cutOnEveryPage(user);
        tryTheChange(user, {"tiers.ram=1MiB"});
        user.showPage(PageId::Overview);
        user.clickChart("steps", 3.5);
        VERIFY_NONE(cut + cutOnEveryPage(user));
    }

    void nothingIsCutBesideAViolation() {
        const Scratch folder;
        WindowUser user;
        user.openSession(
            test::recorded(test::synthetic(folder,
                                           "nan_at = [3, 40]\n[workload]\nkind = 'fixed'\nstep_ms = "
                                           "1\n[guards]\naction = 'log'\n[run]\nepochs = 2\n")));
        VERIFY_NONE(cutOnEveryPage(user));
    }

    void nothingIsCutForAWatchedScript() {
        const Scratch folder;
        WindowUser user;
        user.openSession(eventfulScript(folder, "before.feedscope", 1));
        user.openSession(eventfulScript(folder, "after.feedscope", 2));
        user.click("moreDetails");
        VERIFY_NONE(cutOnEveryPage(user));
    }

    void aTrialsFiguresAreEqualWhereverTheyAppear() {
        const Scratch folder;
        WindowUser user;
        const std::filesystem::path base = test::recorded(starvedPipeline(folder));
        user.openSession(base);
        tryTheChange(user, {"tiers.ram=200KiB"});
        const std::filesystem::path trial = user.session();
        user.openSession(base);
        makeEpochsDiffer(trial);
        user.openSession(trial);

        // Epochs 1 to 3 take 24 samples each at 1,000, 1,500 and 2,000 a second, and wait 40%, 60% and 80%.
        user.showPage(PageId::Overview);
        const QStringList latest = tileTexts(user, "figure");
        const QStringList of_run = tileTexts(user, "ofRun");
        QCOMPARE(latest.mid(0, 2), QStringList({"2,000", "80.0"}));
        QCOMPARE(of_run.mid(0, 2), QStringList({"1,385 in epochs 1 to 3", "55.4% in epochs 1 to 3"}));
        const QString hit_rate = of_run[3].section(' ', 0, 0);
        QVERIFY(user.sees("verdict", "The model waits for data 80% of the time"));
        auto* const gauges = user.find<TierGauges>();
        VERIFY_CONTAINS(test::paintedText(*gauges).toStdString(), "RAM " + latest[3].toStdString() + "%");
        QCOMPARE(qt(format_percent(gauges->gauges()[1].fill.value_or(-1))), latest[3]);
        EVENTUALLY(listedSessions(user).contains("1,385/s"));
        QVERIFY(user.text("setup").endsWith("3 workers (21 at the peak)"));
        EVENTUALLY(cellAt(user, "Run", "Workers", 1) == "3");
        QCOMPARE(user.find<QAbstractSpinBox>("loader.workers")->text(), "auto (now 3)");
        user.click("moreDetails");
        const QString details = user.text("verdictDetails");

        user.showPage(PageId::Latency);
        EVENTUALLY(cellAt(user, "latencyByEpoch", "3", 4) == latest[2]);
        const QString stages = user.text("latencyWaiting").section('.', 0, 0);
        QVERIFY(user.sees("latencyWaiting", "Waiting in epoch 3, by stage: ") && details.contains(stages));

        user.showPage(PageId::WhatIf);
        EVENTUALLY(cellAt(user, "predictedResults", "Samples/s", 1) == "1,385");
        for (const std::size_t column : {1, 2}) {
            QCOMPARE(cellAt(user, "predictedResults", "Samples/s", column), "1,385");
            QCOMPARE(cellAt(user, "predictedResults", "Waiting", column), "55.4%");
            QCOMPARE(cellAt(user, "predictedResults", "RAM", column), hit_rate);
            QVERIFY(cellAt(user, "predictedResults", "Workers, depth", column).startsWith("3, "));
        }
        QVERIFY(user.text("trial").contains("against 1,385 measured in epochs 1 to 3"));
        QCOMPARE(user.rows("pastPredictions").at(0).cells.at(4).text, "1,385");

        user.click("compareTrial");
        EVENTUALLY(cellAt(user, "comparedFigures", "Throughput, samples/s", 2) == "1,385");
        QCOMPARE(cellAt(user, "comparedFigures", "Epochs compared", 2), "1 to 3");
        QCOMPARE(cellAt(user, "comparedFigures", "Waiting share", 2), "55.4%");
        QCOMPARE(cellAt(user, "comparedFigures", "Hit rate", 2), hit_rate);
        QCOMPARE(cellAt(user, "comparedFigures", "Latest p99 wait", 2), latest[2] + " ms");
        QVERIFY(user.find<QComboBox>("sessionB")->currentText().contains("1,385/s"));

        const std::string summary = summary_text(summarize(SessionReader(trial)));
        VERIFY_CONTAINS(summary, "In epochs 1 to 3: 1,385 samples/s, waiting 55.4%.");
        VERIFY_CONTAINS(summary, "3 workers (21 at the peak)");
        export_report(trial, folder / "trial.html");
        for (const QString& figure : latest + of_run)
            VERIFY_CONTAINS(read_file(folder / "trial.html"), figure.toStdString());
    }

    void aScriptsFiguresAreEqualWhereverTheyAppear() {
        const Scratch folder;
        WindowUser user;
        user.openSession(eventfulScript(folder, "before.feedscope", 1));
        user.openSession(eventfulScript(folder, "after.feedscope", 2));

        // Epochs 1 and 2 take 4 samples in 30 ms and in 40 ms, of which they wait 20 and 30.
        QCOMPARE(tileTexts(user, "figure"), QStringList({"100", "75.0", "30.0", "220"}));
        QCOMPARE(tileTexts(user, "ofRun").mid(0, 2),
                 QStringList({"114 in epochs 1 to 2", "71.4% in epochs 1 to 2"}));
        QVERIFY(user.sees("verdict", "The model waits for data 75% of the time, mostly for __getitem__."));
        QVERIFY(user.sees("memory", "All processes 220 MiB"));
        EVENTUALLY(listedSessions(user).count("114/s") == 2);

        user.showPage(PageId::Compare);
        EVENTUALLY(cellAt(user, "comparedFigures", "Throughput, samples/s", 2) == "114");
        QCOMPARE(cellAt(user, "comparedFigures", "Waiting share", 2), "71.4%");
        QCOMPARE(cellAt(user, "comparedFigures", "Latest p99 wait", 2), "30.0 ms");
    }

    void aWorkersReadingAloneIsNotTheMemoryOfAll() {
        const Scratch folder;
        test::ScriptSession run(folder / "run.feedscope", test::watched_run());
        run.add_steps(0, 12);
        run.measure_memory(20, 20);
        run.recorder().add_loop_records({.memory = {{run.seconds() + 1, 0, 0, 2, 30 * kMiB, 35 * kMiB}}});
        WindowUser user;
        user.openSession(run.finish());
        QCOMPARE(tileTexts(user, "figure")[3], "170");
    }

    void memoryIsChartedFromEachReadingOnAndEndsAtItsFigure() {
        const Scratch folder;
        test::ScriptSession run(folder / "run.feedscope", test::watched_run());
        run.wait = 190 * test::kMs;
        for (const int epoch : {0, 1}) run.add_steps(epoch, 30);
        run.recorder().add_loop_records({.memory = {{0.1, 0, 0, 2, 8 * kMiB, 120 * kMiB},
                                                    {0.3, 0, -1, 1, 14 * kMiB, 180 * kMiB},
                                                    {0.2, 0, 1, 3, 8 * kMiB, 120 * kMiB},
                                                    {2.0, 0, -1, 1, 17 * kMiB, 190 * kMiB},
                                                    {4.1, 0, 0, 2, 11 * kMiB, 140 * kMiB},
                                                    {6.5, 1, 0, 4, 7 * kMiB, 125 * kMiB},
                                                    {7.6, 1, -1, 1, 12 * kMiB, 195 * kMiB}}});
        WindowUser user;
        user.openSession(run.finish());
        QCOMPARE(tileTexts(user, "figure")[3], "440");
        user.showPage(PageId::Tiers);
        const Chart& total = user.find<ChartView>("totalMemory")->chart();
        EVENTUALLY(!total.series.empty());
        const auto mib_at = [](const Chart& chart, double seconds) {
            const auto column = std::ranges::upper_bound(chart.columns, seconds, {}, &Column::to);
            return chart.series[0].values.at(column - chart.columns.begin()).value_or(0) / kMiB;
        };
        QCOMPARE(total.marks.at(1).x, 6.0);
        QVERIFY(total.x.high > 11.99);
        for (const auto& [seconds, mib] : {std::pair(1, 420), {3, 430}, {5, 450}, {7, 435}, {11, 440}})
            QCOMPARE(mib_at(total, seconds), mib);
        QVERIFY(user.find<ListingView>("processes")
                    ->listing()
                    .heading.caption.starts_with("440 MiB in all, 450 MiB at"));

        const Chart& workers = user.find<ChartView>("eachWorker")->chart();
        QVERIFY(mib_at(workers, 3) == 8 && mib_at(workers, 6) == 11 && mib_at(workers, 11) == 7);
        const std::vector<Point> line = outline(workers, workers.series[0]);
        QVERIFY(std::ranges::any_of(
            line, [](const Point& point) { return point.x == 6.5 && std::isnan(point.y); }));
        QCOMPARE(cellAt(user, "processes", "worker 0", 2), "3.00 MiB in 4.00 s, in an earlier process");
        for (QWidget* part : user.window.findChildren<QWidget*>())
            QVERIFY(!part->isVisible() || test::paintedText(*part) != "Policy");
    }

    void aScriptsSettingsStayWholeAndEmptyPanelsGiveWay() {
        const Scratch folder;
        WindowUser user;
        user.openSession(eventfulScript(folder, "before.feedscope", 1));
        user.openSession(eventfulScript(folder, "after.feedscope", 2));
        user.showPage(PageId::Compare);
        EVENTUALLY(user.find<QWidget>("comparedLoss")->isVisible());
        QVERIFY(!user.find<QWidget>("comparedHitRate")->isVisible());
        QVERIFY(!user.text("compareVerdict").startsWith(user.text("compareHeadline").chopped(1)));
        QVERIFY(test::paintedText(*user.find<ListingView>("loaderSettings")->viewport())
                    .contains("persistent_workers"));
        QVERIFY(test::paintedText(*user.find<ListingView>("scriptFacts")->viewport())
                    .contains("SequentialSampler"));
    }

    void aLowChartsLabelsDoNotTouch() {
        ChartView view({42, 20, 24, 17});
        view.setHeadingShown(false);
        view.present({.y = value_axis(0, 200, 4)});
        view.show();
        for (const auto& [height, labels] : {std::pair(65, 3U), {200, 5U}}) {
            view.resize(400, height);
            view.grab();
            EVENTUALLY(view.labelledRows().size() == labels);
        }
    }

    void aScriptsRunIsNamedByItsWorkersAloneAndKeepsItsNameAndHost() {
        const Scratch folder;
        const auto recorded = [&](std::int64_t workers) {
            RunInfo info = test::watched_run();
            info.watched.num_workers = workers;
            if (workers == 0) info.watched.prefetch_factor = 0, info.watched.start_method.clear();
            test::ScriptSession run(folder / fmt::format("{}.feedscope", workers), info);
            for (const int epoch : {0, 1}) run.add_steps(epoch, 30);
            return run.finish();
        };
        WindowUser user;
        user.openSession(recorded(2));
        user.openSession(recorded(0));
        EVENTUALLY(user.find<SessionView>("sessions")->model()->index(0, 0).data() ==
                   "train · num_workers=0");
        QCOMPARE(listedSessions(user).count("train"), 2);
        QCOMPARE(listedSessions(user).count("box"), 2);
    }

    void aLongFirstStepIsNotCalledWaitingForData() {
        const Scratch folder;
        test::ScriptSession run(folder / "run.feedscope", test::watched_run());
        WindowUser user;
        user.openSession(run.file());
        QVERIFY(user.sees("verdict", "Waiting for the first batch."));
        run.recorder().note_first_batch();
        EVENTUALLY(user.sees("verdict", "The first batch has arrived"));
        QVERIFY(user.sees("state", "Running"));
        run.add_steps(0, 12);
        EVENTUALLY(user.sees("verdict", "The model waits"));
    }

    void sessionsAreNamedByWhatChangedAndMarkedForProblems() {
        const Scratch folder;
        const std::filesystem::path pipeline =
            test::synthetic(folder, "[workload]\nkind = 'none'\n[run]\nepochs = 1\n");
        test::recorded(pipeline);
        test::recorded(pipeline, {"tiers.ram=1MiB"});
        test::recorded(pipeline, {"tiers.ram=1MiB", "source.nan_at=[3]", "guards.action=log"});
        WindowUser user;
        auto* const list = user.find<SessionView>("sessions");
        const auto tip = [&](int row) {
            return list->model()->index(row, 0).data(Qt::ToolTipRole).toString();
        };
        EVENTUALLY(list->entries().size() == 3 && tip(0).contains("Worst problem: The finite guard fired"));
        QVERIFY(tip(0).contains("source.nan_at=[3], guards.action=log") && !tip(1).contains("problem"));
        QCOMPARE(list->model()->index(1, 0).data(), "made · ram=1MiB");
        QCOMPARE(list->model()->index(2, 0).data(), "made");
        const QImage rows = list->viewport()->grab().toImage();
        QCOMPARE(rows.pixelColor(kPadding + 4, 14), colour(Ink::Violation));
        QVERIFY(rows.pixelColor(kPadding + 4, 14 + SessionView::kRowHeight) != colour(Ink::Violation));
    }

    void zoomingShowsSingleStepsInEveryChartAndTheLossHasALogScale() {
        const Scratch folder;
        test::ScriptSession run(folder / "run.feedscope", test::watched_run());
        run.add_steps(0, 2000);
        WindowUser user;
        user.openSession(run.finish());
        const Chart& steps = user.find<ChartView>("steps")->shown();
        const Chart& loss = user.find<ChartView>("loss")->shown();
        QCOMPARE(steps.columns[5].to - steps.columns[5].from, 8);

        user.window.grab();
        turnWheel(user, "steps", 40, 9, Qt::ControlModifier);
        QVERIFY(steps.x.low > 20 && steps.x.low < 40 && steps.x.high < 130);
        QVERIFY(loss.x.low == steps.x.low && loss.x.high == steps.x.high);
        EVENTUALLY(steps.columns.at(5).to - steps.columns.at(5).from == 1);
        user.clickChart("steps", 77.5);
        QCOMPARE(user.selection().step(), 77);

        // The loss is 100 less the step.
        QTest::mouseClick(user.find<OverviewPage>()->findChild<QWidget*>("logScale"), Qt::LeftButton);
        const auto at = std::ranges::find(loss.columns, 90, &Column::from) - loss.columns.begin();
        const auto ten = std::ranges::find(loss.y.ticks, "10", &Tick::label);
        QVERIFY(ten != loss.y.ticks.end() && loss.series.back().values.at(at) == ten->at);
        QCOMPARE(loss.y.share(ten->at), 0.5);
        VERIFY_CONTAINS(loss.heading.caption, "values of 0 or less are left out");

        const double before = steps.x.low;
        turnWheel(user, "loss", 77, -2, Qt::ShiftModifier);
        QVERIFY(steps.x.low > before + 10);
        QTest::keyClick(user.find<ChartView>("loss")->canvas(), Qt::Key_F);
        QVERIFY(steps.x.low == 0 && steps.x.high == 2000 && steps.columns.size() == 250);

        const auto* strip = user.find<ChartView>("steps");
        user.window.grab();
        QTest::mousePress(strip->canvas(), Qt::LeftButton, {}, strip->pointAt(1000));
        QTest::mouseMove(strip->canvas(), strip->pointAt(1200));
        QTest::mouseRelease(strip->canvas(), Qt::LeftButton, {}, strip->pointAt(1200));
        QTest::mouseClick(strip->findChild<QWidget*>("zoom"), Qt::LeftButton);
        QVERIFY(std::abs(steps.x.low - 1000) < 8 && std::abs(steps.x.high - 1200) < 8);
        QTest::mouseClick(strip->findChild<QWidget*>("zoom"), Qt::LeftButton);
        QCOMPARE(steps.x.high, 2000);
    }
};

FEEDSCOPE_TEST(FiguresTest);

}  // namespace feedscope

#include "figures_test.moc"
