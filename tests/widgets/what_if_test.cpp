#include <QPushButton>
#include <QSlider>

#include "feedscope/output/export.h"
#include "feedscope/pages/what_if/prediction_record.h"
#include "feedscope/report/summary_text.h"
#include "feedscope/session/database.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/overview/overview_page.h"
#include "widgets/what_if/what_if_page.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::Scratch;
using test::WindowUser;

// Its one worker sleeps for a quarter of a second in each epoch, and the model for a fiftieth.
fs::path slowReads(const Scratch& folder, const std::string& more = "[run]\nepochs = 2\n") {
    folder.write("slow.toml",
                 "[source]\nkind = 'synthetic'\nsamples = 256\nshape = [256]\nread_ms = 1\n"
                 "[loader]\nbatch_size = 32\nworkers = 1\nprefetch = 4\n"
                 "[tiers]\nram = 0 # none to spare\ndisk = 0\n[workload]\nkind = 'fixed'\nstep_ms = 2\n" +
                     more);
    return folder / "slow.toml";
}

// The session's own figure and the predicted one.
QStringList result(const WindowUser& user, const std::string& name) {
    QStringList texts;
    for (const ListingRow& row : user.rows("predictedResults")) {
        if (row.cells[0].text != name) continue;
        for (const Cell& cell : row.cells) texts << qt(cell.text);
    }
    return texts.mid(1);
}

QString options(const WindowUser& user) {
    return user.find<QLineEdit>("setOptions")->text();
}

void type(WindowUser& user, const QString& setting, const QString& text) {
    auto* field = user.find<QWidget>("whatIf:" + setting);
    field->setFocus();
    QTest::keySequence(field, QKeySequence::SelectAll);
    QTest::keyClick(field, Qt::Key_Delete);
    QTest::keyClicks(field, text);
    QTest::keyClick(field, Qt::Key_Return);
}

void showWhatIf(WindowUser& user) {
    user.press(QKeySequence("Ctrl+8"));
    EVENTUALLY(user.sees("forecast", "Change a setting"));
}

bool fits(const QWidget* page) {
    return page->size() == page->parentWidget()->size();
}

}  // namespace

class WhatIfTest : public QObject {
    Q_OBJECT

private slots:
    void init() { fs::remove_all(sessions_folder()); }

    void theOverviewsBestChangeOpensOnThePage() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(slowReads(folder)));
        const Advice best = user.window.workspace().overview()->verdict.advice.at(0);
        EVENTUALLY(user.sees("bestChange", qt("Best change: " + best.change + ". Predicted: " + best.gain)));
        EVENTUALLY(fits(user.find<OverviewPage>()));

        user.click("whatIfBest");
        EVENTUALLY(user.sees("forecast", "Predicted: ") && user.text("forecast").contains("faster"));
        QCOMPARE(options(user), qt("--set " + best.set));
        QVERIFY(user.rows("advice").at(0).strong);
        EVENTUALLY(fits(user.find<WhatIfPage>()));

        user.clickRow("advice", 0);
        QCOMPARE(options(user), "");
        QTest::keyClick(user.find<QWidget>("advice"), Qt::Key_Return);
        QCOMPARE(options(user), qt("--set " + best.set));
    }

    void theOverviewAppliesItsBestChangeInOneClick() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(slowReads(folder)));
        const Workspace& workspace = user.window.workspace();
        const Pipeline changed =
            with_overrides(*workspace.pipeline(), {workspace.overview()->verdict.advice.at(0).set});
        EVENTUALLY(user.sees("bestChange", "Best change"));
        QVERIFY(*workspace.pipeline() != changed);
        user.click("applyBest");
        EVENTUALLY(*workspace.pipeline() == changed);
    }

    void theFullestOverviewFitsAndItsDetailsUnfold() {
        const Scratch folder;
        WindowUser user;
        user.openSession(
            test::recorded(slowReads(folder), {"run.epochs=1", "tiers.ram=128KiB", "workload.kind=mlp",
                                               "source.nan_at=[3, 40]", "guards.action=log"}));
        const Verdict verdict = user.window.workspace().overview()->verdict;
        QVERIFY(!verdict.notes.empty() && !user.rows("latestViolations").empty());
        QVERIFY(!user.find<QWidget>("verdictDetails")->isVisible());
        EVENTUALLY(fits(user.find<OverviewPage>()));

        user.click("moreDetails");
        QVERIFY(user.find<QWidget>("verdictDetails")->isVisible());
        QVERIFY(user.text("verdictDetails").contains(qt(verdict.notes.front())));
    }

    void slidersAndFieldsChangeThePrediction() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(slowReads(folder)));
        showWhatIf(user);
        QCOMPARE(result(user, "RAM"), QStringList({"0.0%", "0.0%"}));
        QVERIFY(!user.find<QWidget>("tryChanges")->isEnabled());
        QVERIFY(!user.find<QWidget>("slider:tiers.vram")->isEnabled());

        auto* ram = user.find<QSlider>("slider:tiers.ram");
        QTest::mousePress(ram, Qt::LeftButton, {}, ram->rect().center());
        QTest::mouseMove(ram, {ram->width() - 1, 5});
        QTest::mouseRelease(ram, Qt::LeftButton, {}, {ram->width() - 1, 5});
        EVENTUALLY(result(user, "RAM") == QStringList({"0.0%", "100.0%"}));
        QTest::keyClick(ram, Qt::Key_Home);
        QCOMPARE(options(user), "");

        QTest::keyClick(user.find<QWidget>("slider:loader.workers"), Qt::Key_Right);
        type(user, "tiers.disk", "64 KiB");
        user.choose("whatIf:tiers.policy", "lru");
        type(user, "loader.augment", "3 views");
        const QString all =
            "--set loader.workers=2 --set tiers.disk=64KiB --set tiers.policy=lru --set loader.augment=3";
        QCOMPARE(options(user), all);
        EVENTUALLY(result(user, "Workers, depth") == QStringList({"1, 4", "2, 4"}));
        user.click("copyChanges");
        QCOMPARE(QApplication::clipboard()->text(), all);

        type(user, "tiers.ram", "plenty");
        QVERIFY(user.sees("whatIf:tiers.ram:error", "expected"));
        user.click("tryChanges");
        EVENTUALLY(user.messages().startsWith("RAM: expected") && user.can("run"));
        user.click("resetChanges");
        QVERIFY(!user.find<QWidget>("whatIf:tiers.ram:error")->isVisible());
        EVENTUALLY(user.sees("forecast", "Change a setting"));
        QCOMPARE(user.find<QLineEdit>("whatIf:tiers.disk")->text(), "off");
    }

    void theChartSetsTheBudgetOfItsTier() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(slowReads(folder)));
        showWhatIf(user);
        const auto* chart = user.find<ChartView>("hitRates");
        EVENTUALLY(!chart->chart().columns.empty());
        QCOMPARE(chart->chart().series.back().values.front(), 0.0);
        QCOMPARE(chart->chart().series.back().values.back(), 100.0);

        user.clickChart("hitRates", 128 * kKiB);
        QCOMPARE(options(user), "--set tiers.ram=128KiB");
        EVENTUALLY(result(user, "RAM").value(1) != "0.0%");
        QTest::keyClick(chart->canvas(), Qt::Key_Left);
        QCOMPARE(options(user), "--set tiers.ram=120KiB");

        user.choose("chartedTier", "Disk");
        EVENTUALLY(!chart->chart().columns.empty() && chart->chart().series.back().ink == Ink::Disk);
        QVERIFY(chart->chart().series.front().values.front() > 0.0);
        user.clickChart("hitRates", 64 * kKiB);
        QCOMPARE(options(user), "--set tiers.ram=120KiB --set tiers.disk=64KiB");
    }

    void aColdSessionHasNoMeasuredPaceAndAStepTimeReplacesTheModel() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(slowReads(folder), {"run.epochs=1", "workload.kind=none"}));
        showWhatIf(user);
        QVERIFY(user.sees("assumptions", "No warm pace is measured"));
        QCOMPARE(user.find<ListingView>("predictedResults")->listing().columns[1].title, "Predicted, as run");

        type(user, "workload.step_ms", "2000");
        QCOMPARE(options(user), "--set workload.kind=fixed --set workload.step_ms=2000");
        EVENTUALLY(result(user, "Samples/s").value(1) == "16.0");
        QVERIFY(user.text("forecast").contains("slower"));
        type(user, "workload.step_ms", "");
        QCOMPARE(options(user), "");
    }

    void aTrialLeavesTheDraftAloneAndGoesOnRecord() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(slowReads(folder, "[run]\nepochs = 1\n"));
        EVENTUALLY(user.seesTheEnd("Finished"));
        const fs::path base = user.session();
        Workspace& workspace = user.window.workspace();
        QCOMPARE(workspace.edit("run.seed", "7"), "");
        const std::string edited = workspace.draft().document()->text();
        showWhatIf(user);
        type(user, "tiers.ram", "128KiB");
        user.click("tryChanges");
        EVENTUALLY(user.messages().contains("without the edits"));
        EVENTUALLY(user.session() != base && user.seesTheEnd("Finished"));
        EVENTUALLY(user.sees("trial", "This run tried tiers.ram=128KiB. The prediction was"));
        QCOMPARE(workspace.draft().document()->text(), edited);

        const fs::path tried = user.session();
        const Summary summary = summarize(SessionReader(tried));
        QCOMPARE(summary.info.seed, 42U);
        QCOMPARE(summary.epochs.size(), 2U);
        const Pace predicted = Predictor(SessionReader(base)).predict({"tiers.ram=128KiB"}).pace;
        const double measured = summary.epochs[1].picks_per_s;
        EVENTUALLY(user.rows("pastPredictions").size() == 1 &&
                   user.rows("pastPredictions")[0].cells.size() == 7);
        const std::vector<Cell> cells = user.rows("pastPredictions")[0].cells;
        QCOMPARE(cells[3].text, format_figure(predicted.picks_per_s));
        QCOMPARE(cells[4].text, format_figure(measured));
        QCOMPARE(cells[5].text, fmt::format("{:+.1f}%", 100 * (predicted.picks_per_s - measured) / measured));

        const std::string sentence = user.text("trial").toStdString();
        VERIFY_CONTAINS(summary_text(summary), sentence);
        for (const char* file : {"trial.html", "trial.json"}) {
            export_report(tried, folder / file);
            VERIFY_CONTAINS(read_file(folder / file), sentence);
        }

        user.click("applyTrial");
        VERIFY_CONTAINS(workspace.draft().document()->text(), "ram = \"128KiB\" # none to spare");
        QCOMPARE(user.find<QPushButton>("applyTrial")->text(), "Applied");
        user.click("compareTrial");
        EVENTUALLY(!user.rows("changedSettings").empty());
        QCOMPARE(user.rows("changedSettings")[0].cells[0].text, "tiers.ram");
    }

    void aBudgetBeyondTheMachineIsPredictedButNotTried() {
        const Scratch folder;
        WindowUser user;
        const fs::path base = test::recorded(slowReads(folder));
        user.openSession(base);
        showWhatIf(user);
        type(user, "tiers.ram", "900 TiB");
        EVENTUALLY(user.sees("assumptions", "tiers.ram is more than"));
        user.click("tryChanges");
        EVENTUALLY(user.messages().contains("so it cannot be tried") && user.sees("forecast", "Predicted: "));
        QCOMPARE(user.session(), base);
        QCOMPARE(options(user), "--set tiers.ram=900TiB");
    }

    void aProgramsOwnDatasetIsPredictedButNotTried() {
        const Scratch folder;
        const fs::path session = test::recorded(slowReads(folder));
        Database(session, Database::Access::Write)
            .execute("UPDATE run SET source_kind = 'dataset', pipeline = ?",
                     to_toml({.loader = {.batch_size = 32, .workers = 1}}));
        WindowUser user;
        user.openSession(session);
        showWhatIf(user);
        type(user, "loader.workers", "4");
        EVENTUALLY(user.sees("forecast", "Predicted: "));
        user.click("tryChanges");
        EVENTUALLY(user.messages().contains("a program's own dataset"));
    }

    void applyWritesTheChangesIntoTheDraft() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(slowReads(folder));
        EVENTUALLY(user.seesTheEnd("Finished"));
        showWhatIf(user);
        type(user, "tiers.ram", "1MiB");
        type(user, "loader.workers", "auto");
        user.click("applyChanges");
        const std::string text = user.window.workspace().draft().document()->text();
        VERIFY_CONTAINS(text, "ram = \"1MiB\" # none to spare");
        VERIFY_CONTAINS(text, "workers = \"auto\"");
        QVERIFY(!user.find<QWidget>("applyChanges")->isEnabled());
    }

    void aLiveRunIsPredictedButNotTriedAndAStoppedTrialDoesNotCount() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(slowReads(folder, "[run]\nepochs = 100000\n"));
        EVENTUALLY(user.sees("bestChange", "Best change"));
        user.click("tryBest");
        EVENTUALLY(user.messages().contains("A run is in progress"));
        showWhatIf(user);
        const fs::path base = user.session();
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped"));

        type(user, "workload.step_ms", "5000");
        user.click("tryChanges");
        EVENTUALLY(user.sees("trial", "This run tries workload.step_ms=5000."));
        const fs::path tried = user.session();
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped") && user.text("trial").endsWith("so it does not count."));
        EVENTUALLY(user.rows("pastPredictions").size() == 1 &&
                   user.rows("pastPredictions")[0].cells.back().text == "no warm epoch");
        QCOMPARE(user.find<HeadingLine>("pastPredictionsHeading")->heading().caption, "");

        user.openSession(base);
        QVERIFY(!user.find<QWidget>("trial")->isVisible());
        user.clickRow("pastPredictions", 0);
        EVENTUALLY(user.session() == tried && user.sees("trial", "This run tried"));
    }

    void theRecordsMedianIsOfTheTrialsThatEnded() {
        const auto entry = [](const std::optional<TrialRun::Outcome>& outcome, bool is_live = false) {
            return SessionEntry{.trial = TrialRun{.outcome = outcome, .is_live = is_live}};
        };
        const std::vector entries{entry({{{}, -0.30, 0.01}}),    SessionEntry(),
                                  entry({{{}, 0.02, 0.05}}),     entry(std::nullopt),
                                  entry({{{}, 9.0, 1.0}}, true), entry({{{}, -0.04, 0.0}})};
        const Listing listing = past_predictions(entries, "", 0).listing;
        QCOMPARE(listing.rows.size(), 5U);
        VERIFY_CONTAINS(listing.heading.caption, "over 3 trials: 4.0% in throughput, 1.0 points");

        std::vector mixed = entries;
        mixed.push_back({.file = "script", .trial = TrialRun{.outcome = {{{}, 0.4}}, .is_watched = true}});
        QCOMPARE(past_predictions(mixed, "", 0).listing.heading.caption, listing.heading.caption);
        VERIFY_CONTAINS(past_predictions(mixed, "", 0, true).listing.heading.caption, "over 1 trial: 40.0%");
    }
};

FEEDSCOPE_TEST(WhatIfTest);

}  // namespace feedscope

#include "what_if_test.moc"
