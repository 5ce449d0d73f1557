#include <fcntl.h>

#include <QClipboard>
#include <QPlainTextEdit>
#include <QProcess>
#include <csignal>

#include <QDir>
#include <QRegularExpression>
#include <QTextBrowser>
#include "feedscope/base/files.h"
#include "feedscope/run/runner.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/common/chart_view.h"
#include "widgets/overview/overview_page.h"
#include "widgets/overview/view_strip.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::kEndless;
using test::Scratch;
using test::synthetic;
using test::WindowUser;

fs::path pictures(const Scratch& folder, const std::string& name = "pictures") {
    for (int i = 0; i < 12; ++i) {
        const fs::path label = folder / name / (i % 2 == 0 ? "even" : "odd");
        make_folder(label);
        QImage picture(16, 16, QImage::Format_RGB888);
        picture.fill(QColor(i * 20, 90, 200));
        picture.save(qt((label / (std::to_string(i) + ".png")).native()));
    }
    return folder / name;
}

RunStatus status_of(const fs::path& session) {
    return SessionReader(session).state().status;
}

bool is_one_file(const fs::path& session) {
    return fs::exists(session) && !fs::exists(session.string() + "-wal") &&
           !fs::exists(session.string() + "-shm");
}

// Empty until a run of the pipeline `name` has recorded a step.
fs::path session_under_way(const std::string& name) {
    std::error_code missing;
    for (const fs::path& file : fs::directory_iterator(sessions_folder(), missing)) {
        if (file.extension() == ".feedscope" && file.filename().string().starts_with(name) &&
            SessionReader::is_session(file) && !SessionReader(file).epochs().empty()) {
            return file;
        }
    }
    return {};
}

}  // namespace

class WindowTest : public QObject {
    Q_OBJECT

private slots:
    void runsPausesResumesAndStops() {
        const Scratch folder;
        WindowUser user;
        QVERIFY(!user.can("run") && !user.can("pause") && !user.can("export"));
        user.drop(synthetic(folder, kEndless));
        EVENTUALLY(user.sees("readyTitle", "made is open"));

        user.click("runButton");
        const Chart& steps = user.find<ChartView>("steps")->chart();
        EVENTUALLY(user.sees("state", "Running") && !steps.columns.empty());
        QVERIFY(!user.can("run") && user.text("progress").contains("steps"));

        user.click("pause");
        EVENTUALLY(user.sees("state", "Paused"));
        QCOMPARE(user.find<QAction>("pause")->iconText(), "Resume");
        const double paused_at = steps.columns.back().to;
        user.press(QKeySequence("Ctrl+P"));
        EVENTUALLY(user.sees("state", "Running") && steps.columns.back().to > paused_at);
        QCOMPARE(steps.heading.legend.front().label, "paused");

        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped"));
        QVERIFY(!user.can("stop") && is_one_file(user.session()));
        QCOMPARE(status_of(user.session()), RunStatus::Stopped);

        QVERIFY(user.text("sessionFile").endsWith(qt(user.session().filename().native())));
        user.press(QKeySequence("Ctrl+Shift+C"));
        QCOMPARE(QApplication::clipboard()->text(), qt(user.session().native()));
    }

    void copiesTheTransformsAsTorchvisionOrSaysWhyNot() {
        const Scratch folder;
        WindowUser user;
        QVERIFY(!user.can("copyTorchvision"));
        user.drop(synthetic(folder, "[[transform]]\nop = 'normalize'\nmean = 0.25\nstd = 2"));
        EVENTUALLY(user.can("copyTorchvision"));
        user.press(QKeySequence("Ctrl+Shift+V"));
        QVERIFY(QApplication::clipboard()->text().contains("v2.Normalize(mean=[0.25], std=[2])"));

        user.drop(synthetic(folder, "[[transform]]\nop = 'expression'\nvalue = 'x'", "other"));
        EVENTUALLY(user.window.windowTitle().startsWith("other"));
        user.press(QKeySequence("Ctrl+Shift+V"));
        EVENTUALLY(user.messages().contains("expression has no equal"));
    }

    void stepsOneBatchAtATimeAndShowsIt() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, kEndless));
        EVENTUALLY(user.sees("state", "Running") && !SessionReader(user.session()).steps().empty());
        user.click("step");
        EVENTUALLY(user.sees("state", "Paused"));
        const auto held_at = std::ssize(SessionReader(user.session()).steps());
        const auto viewed_step = [&] { return user.window.workspace().overview()->views.views.at(0).step; };
        user.click("step");
        EVENTUALLY(viewed_step() == held_at);
        user.press(Qt::Key_F10);
        EVENTUALLY(viewed_step() == held_at + 1);
        QVERIFY(user.sees("state", "Paused") && user.find<QWidget>("progress")->isVisible());
        QCOMPARE(std::ssize(SessionReader(user.session()).steps()), held_at + 2);

        user.chooseFromMenu("export", "exportTrace");
        user.answerDialog(folder / "held");
        EVENTUALLY(user.messages().contains("held.trace.json"));
        VERIFY_CONTAINS(read_file(folder / "held.trace.json"), "traceEvents");
        user.click("pause");
        EVENTUALLY(user.sees("state", "Running"));
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped") && !user.can("step"));
    }

    void aReopenedSessionGivesTheSamePageAndRunsAgain() {
        const Scratch folder;
        WindowUser first;
        first.dropAndRun(synthetic(folder, "[workload]\nkind = 'mlp'\n"));
        EVENTUALLY(first.seesTheEnd("Finished"));
        QCOMPARE(first.text("progress"), "24 / 24 steps");
        QVERIFY(first.text("was").startsWith("was "));

        WindowUser second;
        second.press(QKeySequence::Open);
        second.answerDialog(first.session());
        EVENTUALLY(second.seesTheEnd("Finished"));
        QTRY_COMPARE(second.find<OverviewPage>()->grab().toImage(),
                     first.find<OverviewPage>()->grab().toImage());

        second.press(QKeySequence("Ctrl+R"));
        EVENTUALLY(second.seesTheEnd("Finished") && second.session() != first.session());
        QCOMPARE(SessionReader(second.session()).info().workload, "mlp");
    }

    void theExampleShowsItsPlantedNanWhileItRuns() {
        WindowUser user;
        user.click("planted-nan.toml");
        const QAbstractItemModel* table = user.find<ListingView>("latestViolations")->model();
        EVENTUALLY(table->rowCount() > 0);
        QVERIFY(user.find<ListingView>("latestViolations")->isVisible());
        QCOMPARE(table->index(0, 0).data(), "finite");
        QVERIFY(table->index(0, 3).data().toString().contains("NaN"));
        const std::vector<Mark>& marks = user.find<ChartView>("steps")->chart().marks;
        QTRY_VERIFY(!marks.empty() && marks.back().kind == Mark::Kind::Violation);
        QCOMPARE(user.messages(), "");
    }

    void aFloodOfViolationsKeepsTheLatest() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(
            synthetic(folder, std::string("nan_at = [1, 2, 3]\n[guards]\naction = 'log'\n") + kEndless));
        EVENTUALLY(user.text("violationCount").section(' ', 0, 0).remove(',').toInt() > 130);
        QCOMPARE(user.find<ListingView>("latestViolations")->model()->rowCount(),
                 static_cast<int>(kLatestViolations));
        const QWidget* page = user.find<OverviewPage>();
        QCOMPARE(page->size(), page->parentWidget()->size());
    }

    void aGuardThatStopsTheRunSaysWhy() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, "nan_at = [17]\n"));
        EVENTUALLY(user.seesTheEnd("Stopped by a guard"));
        EVENTUALLY(user.messages().contains("the finite guard fired"));
        QCOMPARE(user.text("violationCount"), "1 violation");
    }

    void aDataFolderRunsWithTheChosenWorkloadAndDevice() {
        const Scratch folder;
        WindowUser user;
        user.chooseFromMenu("open", "openFolder");
        user.answerDialog(pictures(folder));
        EVENTUALLY(user.sees("readyTitle", "pictures is open"));
        user.click("workload:fold");
        user.choose("workload.kind", "cnn");
        user.choose("device", "emulated");
        user.click("run");
        EVENTUALLY(user.seesTheEnd("Finished"));

        QVERIFY(user.text("setup").startsWith("cnn on emulated"));
        QCOMPARE(user.find<ChartView>("loss")->chart().columns.size(),
                 SessionReader(user.session()).steps().size());
        const ViewStrip::Tile& tile = user.find<ViewStrip>()->tiles().at(0);
        QCOMPARE(imageOf(tile.look->thumbnail).size(), QSize(16, 16));
        QVERIFY(tile.origin.endsWith(".png"));
    }

    void hoveringABarShowsItsValues() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, ""));
        EVENTUALLY(user.seesTheEnd("Finished"));
        const auto* steps = user.find<ChartView>("steps");
        user.window.grab();
        QTest::mouseMove(user.window.windowHandle(),
                         steps->canvas()->mapTo(&user.window, steps->pointAt(7.5)));
        QTRY_VERIFY2(QToolTip::text().contains("Step 7\nwait"), qPrintable(QToolTip::text()));
    }

    void whatCannotBeOpenedGivesOneMessage_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("contents");
        QTest::addColumn<QString>("cause");
        QTest::newRow("missing path") << "nowhere"
                                      << ""
                                      << "nowhere";
        QTest::newRow("not a session") << "junk.feedscope"
                                       << "This is no database."
                                       << "junk.feedscope";
    }
    void whatCannotBeOpenedGivesOneMessage() {
        QFETCH(QString, name);
        QFETCH(QString, contents);
        QFETCH(QString, cause);
        const Scratch folder;
        if (!contents.isEmpty()) write_file(folder / name.toStdString(), contents.toStdString());
        WindowUser user;
        user.drop(synthetic(folder, ""));
        EVENTUALLY(user.can("run"));

        user.drop(folder / name.toStdString());
        EVENTUALLY(user.messages().contains(cause));
        QCOMPARE(user.find<MessageBar>()->shown().size(), 1U);
        QVERIFY(!QApplication::activeModalWidget() && user.sees("readyTitle", "made is open"));
        user.press(Qt::Key_Escape);
        QCOMPARE(user.messages(), "");
    }

    void aBrokenPipelineOpensInTheEditorAtItsFault() {
        const Scratch folder;
        WindowUser user;
        user.find<QWidget>("pipelineDock")->hide();
        user.drop(synthetic(folder, "[run]\nxepochs = 2\n"));
        EVENTUALLY(user.sees("readyTitle", "made has a fault"));
        VERIFY_CONTAINS(user.text("pipelineFault").toStdString(), "Line 8: ");
        auto* editor = user.find<QPlainTextEdit>("toml");
        QVERIFY(editor->isVisible() && editor->hasFocus());
        user.showPage(PageId::Views);
        QVERIFY(user.sees("readyTitle", "made has a fault"));

        QTest::keyClick(editor, Qt::Key_Delete);
        user.showPage(PageId::Overview);
        user.click("run");
        EVENTUALLY(user.seesTheEnd("Finished"));
        QCOMPARE(user.text("progress"), "16 / 16 steps");
    }

    void anotherSessionOpensWhileTheRunGoesOn() {
        const Scratch folder;
        const fs::path other = test::recorded(synthetic(folder, "", "other"));
        WindowUser user;
        user.dropAndRun(synthetic(folder, kEndless));
        EVENTUALLY(user.sees("state", "Running"));
        const fs::path running = user.session();
        user.openSession(other);
        QVERIFY(user.sees("state", "Finished") && user.sees("runElsewhere", "made") && !user.can("run"));

        user.click("runElsewhereButton");
        EVENTUALLY(user.session() == running && user.sees("state", "Running"));
        QVERIFY(!user.sees("runElsewhere", ""));
        user.openSession(other);
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Finished"));
        QVERIFY(user.session() == other && !user.sees("runElsewhere", "") && is_one_file(running));
        QCOMPARE(status_of(running), RunStatus::Stopped);
    }

    void missingDataIsNamedAndTheEditedPipelineThenRuns() {
        const Scratch folder;
        write_file(folder / "lost.toml", "[source]\npath = 'elsewhere'\n");
        WindowUser user;
        user.dropAndRun(folder / "lost.toml");
        EVENTUALLY(user.messages().contains("elsewhere") && user.can("run"));
        QVERIFY(user.sees("readyTitle", "lost is open"));

        synthetic(folder, "", "lost");
        user.click("run");
        EVENTUALLY(user.seesTheEnd("Finished"));
        QCOMPARE(user.messages(), "");
    }

    void aBrokenPictureFailsTheRunWithOneMessageThatTheSessionKeeps() {
        const Scratch folder;
        const fs::path broken = pictures(folder) / "odd/7.png";
        fs::resize_file(broken, fs::file_size(broken) - 30);
        WindowUser user;
        user.dropAndRun(folder / "pictures");
        EVENTUALLY(user.seesTheEnd("Failed"));
        EVENTUALLY(user.messages().contains("7.png"));
        QCOMPARE(user.find<MessageBar>()->shown().size(), 1U);

        WindowUser later;
        later.drop(user.session());
        EVENTUALLY(later.seesTheEnd("Failed"));
        QTRY_COMPARE(later.messages(), user.messages());
    }

    void skippedPicturesAreCounted() {
        const Scratch folder;
        write_file(pictures(folder) / "odd/7.png", "not a picture");
        WindowUser user;
        user.window.workspace().open(folder / "pictures", {"source.on_error=skip"}, true);
        EVENTUALLY(user.seesTheEnd("Finished"));
        EVENTUALLY(user.messages().contains("7.png"));
        QCOMPARE(user.find<MessageBar>()->shown().at(0).title, "Skipped 1 unreadable sample");
    }

    void exportsEachFormat() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, ""));
        EVENTUALLY(user.seesTheEnd("Finished"));
        for (const auto& [command, name, part] : {std::tuple{"exportHtml", "out.html", "<img"},
                                                  {"exportPlainHtml", "bare.html", "leaves pictures out"},
                                                  {"exportJson", "out.json", "\"picks_per_s\""},
                                                  {"exportCsv", "out.csv", "wait_ms"}}) {
            user.chooseFromMenu("export", command);
            user.answerDialog((folder / name).replace_extension());
            EVENTUALLY(user.messages().contains(name));
            VERIFY_CONTAINS(read_file(folder / name), part);
        }
        user.press(QKeySequence("Ctrl+E"));
        user.answerDialog(folder / "out.xyz");
        EVENTUALLY(user.find<MessageBar>()->shown().at(0).title == "Could not export");
    }

    void aCancelledExportLeavesNoFile_data() {
        QTest::addColumn<QString>("command");
        for (const char* command : {"exportHtml", "exportPdf", "exportTrace"})
            QTest::newRow(command) << command;
    }
    void aCancelledExportLeavesNoFile() {
        QFETCH(QString, command);
        const Scratch folder;
        const Scratch reports;
        const fs::path session = test::recorded(synthetic(folder, ""));
        {
            WindowUser user;
            user.openSession(session);
            // The lease holds the export up as it opens the session.
            std::signal(SIGIO, SIG_IGN);
            QFile leased(session);
            QVERIFY(leased.open(QFile::ReadOnly));
            while (fcntl(leased.handle(), F_SETLEASE, F_WRLCK) != 0) QCOMPARE(errno, EAGAIN);
            user.chooseFromMenu("export", command);
            user.answerDialog(reports / "out");
            QVERIFY(user.sees("exporting", "") && !user.can("export"));
            user.click("exportingButton");
            EVENTUALLY(user.messages().contains("was not written") && user.can("export"));
        }
        QVERIFY(is_empty(reports.path()));
    }

    void noExportJoinsTheData() {
        const Scratch folder;
        const std::filesystem::path data = pictures(folder);
        WindowUser user;
        user.dropAndRun(data);
        EVENTUALLY(user.seesTheEnd("Finished"));
        user.window.workspace().exportTo(data / "reports/out.pdf", {.force = true});
        EVENTUALLY(user.messages().contains("would become part of the data"));
        QVERIFY(!exists(data / "reports"));
        VERIFY_CONTAINS(test::message_of<FileError>(
                            [&] { check_output(data / "odd/7.png", user.window.workspace().outputRules()); }),
                        "is part of the data");
    }

    void helpOpensTheManualAndEachOfItsLinksLeadsSomewhere() {
        WindowUser user;
        user.press(Qt::Key_F1);
        auto* const manual = user.window.findChild<QTextBrowser*>("manual");
        QVERIFY(manual != nullptr && QTest::qWaitForWindowExposed(manual));
        QTest::keyClick(manual, Qt::Key_Tab);
        QTest::keyClick(manual, Qt::Key_Return);
        QVERIFY(manual->source().fileName() != "README.md" && !manual->toPlainText().isEmpty());

        QSet<QUrl> links;
        for (const QString& name : QDir(":/docs").entryList({"*.md"})) {
            QFile page(":/docs/" + name);
            QVERIFY(page.open(QIODevice::ReadOnly));
            for (const QRegularExpressionMatch& link :
                 QRegularExpression(R"(\]\(([\w-]+\.md)?(#[\w-]+)?\))").globalMatch(QString(page.readAll())))
                links.insert(QUrl("qrc:/docs/" + (link.captured(1).isEmpty() ? name : link.captured(1)) +
                                  link.captured(2)));
        }
        QVERIFY(!links.isEmpty());
        for (const QUrl& link : links) {
            QVERIFY2(QFile::exists(":" + link.path()), qPrintable(link.toString()));
            manual->setSource(QUrl("qrc:/docs/README.md"));
            manual->setSource(link);
            QVERIFY2(!link.hasFragment() || manual->textCursor().blockNumber() > 0,
                     qPrintable(link.toString()));
        }
    }

    void closingMidRunAsksAndLeavesAFinishedFile() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, kEndless));
        EVENTUALLY(user.sees("state", "Running"));
        user.press(QKeySequence("Ctrl+Q"));
        QTest::keyClick(user.find<QWidget>("closeQuestion"), Qt::Key_Escape);
        EVENTUALLY(!user.find<QWidget>("closeQuestion"));
        QVERIFY(user.window.isVisible() && user.can("pause"));
        user.press(QKeySequence("Ctrl+Q"));
        user.click("stopAndClose");
        EVENTUALLY(!user.window.isVisible());
        QVERIFY(is_one_file(user.session()));
        QCOMPARE(status_of(user.session()), RunStatus::Stopped);
    }

    void followsAnotherProcessUntilASignalStopsIt() {
        const Scratch folder;
        QProcess other;
        other.start(FEEDSCOPE_GUI_PROGRAM,
                    {qt(synthetic(folder, kEndless, "afar").native()), "--run", "--set", "run.seed=7"});
        EVENTUALLY(!session_under_way("afar").empty());
        WindowUser user;
        user.drop(session_under_way("afar"));
        EVENTUALLY(user.sees("state", "Running"));
        QVERIFY(!user.can("pause") && !user.can("stop"));
        const QString progress = user.text("progress");
        EVENTUALLY(user.text("progress") != progress);

        other.terminate();
        EVENTUALLY(other.state() == QProcess::NotRunning && user.seesTheEnd("Stopped"));
        QCOMPARE(other.exitCode(), 130);
        QVERIFY(is_one_file(user.session()));
        QCOMPARE(SessionReader(user.session()).info().seed, 7U);
    }

    void stopWorksWhileAFileHangs() {
        const Scratch folder;
        const fs::path pipeline = folder / "photos.toml";
        write_file(pipeline,
                   fmt::format("source.path = '{}'\ntiers = {{ram = 0, disk = 0}}\nloader.batch_size = 4\n"
                               "transform = [{{op = 'center_crop', size = 32}}]\n{}",
                               test::photos(folder).string(), kEndless));
        WindowUser user;
        user.dropAndRun(pipeline);
        EVENTUALLY(user.window.workspace().overview());

        // A lease keeps any other open() waiting until it is given up.
        std::signal(SIGIO, SIG_IGN);
        QFile leased(test::photo(folder, 3));
        QVERIFY(leased.open(QFile::ReadOnly));
        while (fcntl(leased.handle(), F_SETLEASE, F_WRLCK) != 0) QCOMPARE(errno, EAGAIN);
        EVENTUALLY(fcntl(leased.handle(), F_GETLEASE) != F_WRLCK);
        QTest::qWait(200);
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped"));
        EVENTUALLY(user.messages().contains("03.jpg"));

        leased.close();
        const fs::path stopped = user.session();
        user.click("run");
        EVENTUALLY(user.session() != stopped && user.window.workspace().overview());
    }

    void stopWorksWhileTheDataWillNotOpen() {
        const Scratch folder;
        folder.write("a.txt", std::string(100000, 'a'));
        folder.write("a.toml", "source.path = 'a.txt'");
        std::signal(SIGIO, SIG_IGN);
        WindowUser user;
        QFile leased(folder / "a.txt");
        QVERIFY(leased.open(QFile::ReadOnly));
        QCOMPARE(fcntl(leased.handle(), F_SETLEASE, F_WRLCK), 0);
        user.dropAndRun(folder / "a.toml");
        EVENTUALLY(user.can("stop"));
        user.click("stop");
        EVENTUALLY(user.can("run"));
        QVERIFY(user.session().empty());
    }

    void markupInNamesStaysText() {
        const Scratch folder;
        const fs::path data = pictures(folder, "<b>bold & <i>");
        fs::rename(data / "odd", data / "<b>odd");
        fs::rename(data / "even", data / "<b>even");
        WindowUser user;
        user.dropAndRun(data);
        EVENTUALLY(user.seesTheEnd("Finished"));
        user.drop(folder / "<b>missing");
        EVENTUALLY(user.messages().contains("<b>missing"));

        for (int page = user.find<QTabBar>("pageTabs")->count() - 1; page >= 0; --page) {
            user.showPage(static_cast<PageId>(page));
            QTest::qWait(200);
            for (const QLabel* label : user.window.findChildren<QLabel*>()) {
                QVERIFY2(label->textFormat() == Qt::PlainText || !label->text().contains("<b>"),
                         qPrintable(label->text()));
                QVERIFY2(!label->toolTip().contains("<b>"), qPrintable(label->toolTip()));
            }
        }
        auto* views = user.find<ViewStrip>();
        const QString tip = WindowUser::tooltipAt(views, views->tileRect(0).center());
        QVERIFY2(tip.contains("&lt;b&gt;") && !tip.contains("<b>"), qPrintable(tip));
    }

    void thePageFollowsThePalette() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, ""));
        EVENTUALLY(user.seesTheEnd("Finished"));
        const auto corner = [&] {
            return user.find<ChartView>("steps")->canvas()->grab().toImage().pixelColor(0, 0);
        };
        user.press(QKeySequence("Ctrl+Shift+D"));
        QTRY_COMPARE(corner(), QColor(kPalette[Ink::Page].dark));
        user.press(QKeySequence("Ctrl+Shift+K"));
        QTRY_COMPARE(corner(), QColor(kPalette[Ink::Page].light));
    }
};

FEEDSCOPE_TEST(WindowTest);

}  // namespace feedscope

#include "window_test.moc"
