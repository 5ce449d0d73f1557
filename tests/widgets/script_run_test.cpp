#include <QProcess>
#include <QScrollBar>
#include <QSettings>
#include <csignal>

#include "cut_text.h"
#include "feedscope/base/machine.h"
#include "feedscope/session/database.h"
#include "feedscope/session/tables.h"
#include "fixtures.h"
#include "script_session.h"
#include "script_user.h"
#include "support/test_registry.h"
#include "widgets/script/terminal_text.h"

namespace feedscope::script_runs {
namespace {

namespace fs = std::filesystem;
using test::environment;
using test::Scratch;
using test::ScriptUser;

constexpr std::string_view kSlowScript = R"(
import sys, time, torch
class Remote(torch.utils.data.Dataset):
    def __len__(self):
        return 192
    def __getitem__(self, index):
        time.sleep(0.01)
        return torch.full((8,), index / 192), index % 2
torch.set_num_threads(1)
model = torch.nn.Linear(8, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
loader = torch.utils.data.DataLoader(Remote(), 16, shuffle=True)
for epoch in range(2):
    for rows, labels in loader:
        loss = torch.nn.functional.cross_entropy(model(rows), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        time.sleep(0.01)
    print("epoch", epoch, sys.argv[1:])
)";

fs::path scriptWithPython(const Scratch& folder, const std::string& lines) {
    environment(folder, ".venv", lines);
    folder.write("train.py", "");
    return folder / "train.py";
}

bool isAlive(const QString& pid) {
    QFile status("/proc/" + pid + "/stat");
    return status.open(QIODevice::ReadOnly) && !status.readAll().contains(") Z ");
}

fs::path recordedElsewhere(const Scratch& folder, const std::string& host) {
    RunInfo info = test::watched_run();
    info.script = folder / "train.py";
    info.host = host;
    test::ScriptSession run(folder / (host + ".feedscope"), info);
    for (const int epoch : {0, 1}) run.add_steps(epoch, 30);
    return run.finish();
}

}  // namespace

class ScriptRunTest : public QObject {
    Q_OBJECT

private slots:
    void init() { QSettings().clear(); }

    void anUneditedScriptIsRunDiagnosedTriedAndCompared() {
        if (qEnvironmentVariableIsEmpty("FEEDSCOPE_TEST_PYTHON"))
            QSKIP("FEEDSCOPE_TEST_PYTHON names no interpreter");
        const Scratch folder;
        const fs::path script = scriptWithPython(folder, R"(exec "$FEEDSCOPE_TEST_PYTHON" "$@")");
        write_file(script, kSlowScript);
        ScriptUser user;
        user.drop(script);
        EVENTUALLY(user.sees("readyTitle", "train.py is open"));
        user.click("runButton");
        EVENTUALLY(user.sees("state", "Running"));
        QTRY_VERIFY_WITH_TIMEOUT(user.seesTheEnd("Finished"), 3 * test::kPatience);
        VERIFY_CONTAINS(user.output().toStdString(), "epoch 1 []");
        EVENTUALLY(user.sees("verdict", "The model waits for data"));
        VERIFY_CONTAINS(user.text("slowLine").toStdString(), "train.py:7");
        QVERIFY2(user.text("bestChange").contains("num_workers"), qPrintable(user.text("verdictDetails")));
        QCOMPARE(test::cutTexts(user.window).join("\n"), "");
        const fs::path base = user.session();
        const QString advice = qt(user.window.workspace().overview()->verdict.advice.front().set);

        user.type("scriptArguments", "--typed-later");
        user.click("tryBest");
        EVENTUALLY(user.shows("trialQuestion"));
        VERIFY_CONTAINS(user.text("trialWarning").toStdString(), "may replace checkpoints");
        VERIFY_CONTAINS(user.text("trialWarning").toStdString(),
                        "On this machine, in " + folder.path().string());
        const QString command = user.find<QPlainTextEdit>("trialCommand")->toPlainText();
        QVERIFY2(command.contains("--set " + advice + " --steps ") && command.endsWith("train.py"),
                 qPrintable(command));
        user.click("startTrial");
        QTRY_VERIFY_WITH_TIMEOUT(user.shows("compareHeadline"), 3 * test::kPatience);
        EVENTUALLY(!user.rows("changedSettings").empty());
        QCOMPARE(user.rows("changedSettings")[0].cells[0].text, "num_workers");
        QVERIFY(user.session() != base && user.can("run") && !user.shows("ending"));
        QCOMPARE(user.window.workspace().overview()->trial->predicted.base_file, base.string());
        QCOMPARE(test::cutTexts(user.window).join("\n"), "");

        user.showPage(PageId::WhatIf);
        QCOMPARE(user.field("scriptOverrides")->text(), "");
        user.click("applyTrial");
        QCOMPARE(user.field("scriptOverrides")->text(), advice);
        QVERIFY(read_file(base).find(".venv/bin/python") == std::string::npos);

        ScriptUser later;
        later.openSession(base);
        QVERIFY(later.can("run") && later.field("scriptArguments")->text().isEmpty());
        later.showPage(PageId::WhatIf);
        later.click("tryAdvice");
        EVENTUALLY(later.shows("trialQuestion"));
        QCOMPARE(later.find<QPlainTextEdit>("trialCommand")->toPlainText(), command);
    }

    void aTrialOfAnEditedScriptSaysSoAndIsNotPutOnRecord() {
        if (qEnvironmentVariableIsEmpty("FEEDSCOPE_TEST_PYTHON"))
            QSKIP("FEEDSCOPE_TEST_PYTHON names no interpreter");
        const Scratch folder;
        const fs::path script = scriptWithPython(folder, R"(exec "$FEEDSCOPE_TEST_PYTHON" "$@")");
        write_file(script, kSlowScript);
        ScriptUser user;
        user.dropAndRun(script);
        QTRY_VERIFY_WITH_TIMEOUT(user.seesTheEnd("Finished") && user.shows("tryBest"), 3 * test::kPatience);
        write_file(script, qt(std::string(kSlowScript)).remove("        time.sleep(0.01)\n").toStdString());
        user.press(QKeySequence("Alt+T"));
        EVENTUALLY(user.shows("trialQuestion"));
        QVERIFY(user.sees("trialWarning", "You have edited train.py"));
        user.click("startTrial");
        QTRY_VERIFY_WITH_TIMEOUT(user.shows("compareHeadline"), 3 * test::kPatience);
        EVENTUALLY(user.shows("changedSettings") && !user.rows("changedSettings").empty());
        const std::vector<Cell> last = user.rows("changedSettings").back().cells;
        QVERIFY(last[0].text == "train.py" && last[2].text == "edited");
        QVERIFY(user.text("compareWarnings").contains("The code differs too"));
        QVERIFY(!user.window.workspace().overview()->trial);
        EVENTUALLY(user.find<QAbstractItemView>("sessions")
                       ->model()
                       ->index(0, 0)
                       .data(Qt::ToolTipRole)
                       .toString()
                       .contains(", edited"));
    }

    void aScriptThatCatchesTheInterruptionIsStillStopped() {
        if (qEnvironmentVariableIsEmpty("FEEDSCOPE_TEST_PYTHON"))
            QSKIP("FEEDSCOPE_TEST_PYTHON names no interpreter");
        const Scratch folder;
        const fs::path script = scriptWithPython(folder, R"(exec "$FEEDSCOPE_TEST_PYTHON" "$@")");
        folder.write("loop.py",
                     qt(std::string(kSlowScript)).replace("range(2)", "range(2000)").toStdString());
        write_file(script, "try: import loop\nexcept KeyboardInterrupt: print('saved')\n");
        ScriptUser user;
        user.dropAndRun(script);
        QTRY_VERIFY_WITH_TIMEOUT(user.output().contains("epoch 0"), 3 * test::kPatience);
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped"));
        QVERIFY(user.output().contains("saved"));
    }

    void whatIfCannotTellWhereTheVerdictCannot() {
        const Scratch folder;
        const fs::path session = recordedElsewhere(folder, host_name());
        Database(session, Database::Access::Write)
            .execute_script(
                "UPDATE epochs SET collate_wait_ms = 10000; UPDATE costs SET queued_ns = 1e10 WHERE task = "
                "'loop'");
        insert(Database(session, Database::Access::Write),
               PredictionRecord{"train", "", "num_workers=2", {100}});
        ScriptUser user;
        user.openSession(session);
        QVERIFY(user.text("verdict").contains("too busy to tell why"));
        user.showPage(PageId::WhatIf);
        QVERIFY(user.sees("forecast", "Cannot tell"));
    }

    void openingRunsNothingAndTheCommandIsKeptForEachScript() {
        const Scratch folder;
        const fs::path script = scriptWithPython(folder, R"(touch ran; pwd; printf '[%s]' "$@")");
        folder.write("other.py", "");
        make_folder(folder / "work");
        {
            ScriptUser user;
            user.click("openScriptButton");
            user.answerDialog(script);
            EVENTUALLY(user.sees("readyTitle", "train.py is open"));
            QCOMPARE(user.pages(), QStringList("Overview"));
            QVERIFY(!user.shows("scriptOutput") && !user.shows("scriptProgram") && !user.can("goViews"));
            user.type("scriptArguments", "--name '<b>a b");
            QVERIFY(!user.can("run") && user.sees("scriptFault", "a ' is not closed"));
            user.type("scriptArguments", "--name '<b>a b'");
            user.type("scriptOverrides", "num_workers");
            QVERIFY(!user.can("run") && user.sees("scriptFault", "Write an override as in"));
            user.type("scriptOverrides", "num_workers = 3, pin_memory=True");
            user.type("scriptHost", "-oProxyCommand");
            QVERIFY(!user.can("run") && user.shows("scriptProgram"));
            user.type("scriptHost", "");
            user.type("scriptFolder", qt((folder / "work").native()));
            QCOMPARE(test::cutTexts(user.window).join("\n"), "");
            user.drop(folder / "other.py");
            EVENTUALLY(user.sees("readyTitle", "other.py is open"));
            QCOMPARE(user.field("scriptArguments")->text(), "");
            user.drop(folder / "missing.py");
            EVENTUALLY(user.messages().contains("there is no script"));
        }
        QVERIFY(!exists(folder / "ran") && !exists(folder / "work/ran"));

        ScriptUser user;
        user.dropAndRun(script);
        EVENTUALLY(user.shows("ending"));
        VERIFY_CONTAINS(user.text("ending").toStdString(), "nothing was recorded");
        QCOMPARE(user.output().toStdString(),
                 fmt::format(
                     "{}\n[-m][feedscope][--set][num_workers=3][--set][pin_memory=True][{}][--name][<b>a b]",
                     (folder / "work").string(), script.string()));
    }

    void interpretersWithTorchComeFirstAndThenTheOneLastUsed() {
        const Scratch folder;
        const QString bare = qt(test::shellProgram(folder, "project/venv/bin/python", "").native());
        const QString active = qt(environment(folder, "active", "").native());
        const QString conda = qt(environment(folder, "conda envs/vision", "").native());
        folder.write("home/.conda/environments.txt",
                     fmt::format("{0}/gone\n{0}/conda envs/vision\n", folder.path().string()));
        folder.write("project/src/train.py", "");
        folder.write("project/src/second.py", "");
        const test::Variable home("HOME", folder / "home");
        const test::Variable environment("VIRTUAL_ENV", folder / "active");
        const QString other = qt(test::environment(folder, "other", "exit 3").native());
        ScriptUser user;
        user.drop(folder / "project/src/train.py");
        EVENTUALLY(user.can("run"));
        const auto* offered = user.find<QComboBox>("scriptLauncher");
        QCOMPARE(offered->currentText(), active);
        QVERIFY(offered->findText("'" + conda + "'") > 0);
        QVERIFY(offered->findText(bare) > offered->findText("'" + conda + "'"));
        QCOMPARE(offered->findText("gone", Qt::MatchContains), -1);

        user.type("scriptLauncher", other);
        user.click("run");
        EVENTUALLY(user.sees("ending", "The script ended with status 3"));
        user.drop(folder / "project/src/second.py");
        EVENTUALLY(user.sees("readyTitle", "second.py is open"));
        QCOMPARE(offered->currentText(), other);
        QVERIFY(!user.shows("ending") && !user.shows("scriptOutput"));
    }

    void outputIsPlainBoundedAndFollowed() {
        const Scratch folder;
        ScriptUser user;
        user.dropAndRun(scriptWithPython(folder, R"(seq 6000; printf '\033[31m<b>red\033[0m\n 10%%\r 50%%'
until [ -e go ]; do sleep 0.05; done; printf '\r100%%\n')"));
        EVENTUALLY(user.output().endsWith("6000\n<b>red\n 50%"));
        QVERIFY(user.sees("readyTitle", "Starting train.py") && !user.can("pause"));
        folder.write("go", "");
        EVENTUALLY(user.output().endsWith("6000\n<b>red\n100%\n"));
        const auto* view = user.find<QPlainTextEdit>("scriptOutput");
        QCOMPARE(view->blockCount(), TerminalText::kMostLines);
        QVERIFY(view->isVisible());
        QCOMPARE(view->verticalScrollBar()->value(), view->verticalScrollBar()->maximum());
    }

    void outputIsTheSameHoweverItIsSplit_data() {
        QTest::addColumn<QString>("output");
        QTest::addColumn<QString>("shown");
        const auto add = [](const char* name, const QString& output, const QString& shown) {
            QTest::newRow(name) << output << shown;
        };
        add("a bar", "a\r\n 1%\r22%\r3\n", "a\n32%\n");
        add("nested bars", "epoch 0\n1/9\x1b[A\n\r2/9\x1b[A\repoch 1", "epoch 1\n2/9");
        add("erased", "long line\r\x1b[Kok\b\bno", "no");
        add("a link and a title", "\x1b]8;;http://x\x1b\\here\x1b]0;title\a\x1b(B!", "here!");
        add("an open escape", "\x1b]stray\nnext", "\nnext");
        add("up past the top", "a\x1b[99A\rb", "b");
        add("a long line", QString(3000, 'x'), QString(TerminalText::kLongestLine, 'x') + "…");
        add("many lines", QString("x\n").repeated(120) + "\x1b[Ay", QString("x\n").repeated(119) + "y\n");
    }
    void outputIsTheSameHoweverItIsSplit() {
        QFETCH(QString, output);
        QFETCH(QString, shown);
        for (const qsizetype piece : {qsizetype(1), qsizetype(3), output.size()}) {
            TerminalText text;
            QStringList lines{QString()};
            for (qsizetype at = 0; at < output.size(); at += piece) {
                const TerminalText::Change change = text.write(output.mid(at, piece));
                lines = lines.first(lines.size() - change.replaced) + change.lines;
            }
            QCOMPARE(lines.join('\n'), shown);
        }
    }

    void aMissingPackageGivesItsCommandToCopy() {
        const Scratch folder;
        ScriptUser user;
        user.dropAndRun(
            scriptWithPython(folder, "echo \"ModuleNotFoundError: No module named 'cv2'\"; exit 1"));
        EVENTUALLY(user.sees("ending", "That Python has no cv2"));
        QVERIFY(user.can("run") && user.sees("readyTitle", "train.py is open"));
        QCOMPARE(test::cutTexts(user.window).join("\n"), "");
        user.click("endingButton");
        QCOMPARE(QApplication::clipboard()->text(),
                 user.field("scriptLauncher")->text() + " -m pip install opencv-python-headless");
        user.press(Qt::Key_Escape);
        QVERIFY(!user.shows("ending") && !user.shows("install"));
    }

    void aSecondStopEndsAStubbornScriptAndItsChild() {
        const Scratch folder;
        ScriptUser user;
        user.dropAndRun(scriptWithPython(folder, "trap '' INT TERM; sleep 600 & echo $!; wait"));
        EVENTUALLY(user.output().endsWith('\n'));
        const QString child = user.output().trimmed();
        user.openSession(test::recorded(test::synthetic(folder, "")));
        QVERIFY(user.sees("runElsewhere", "train.py") && user.shows("scriptOutput") && isAlive(child));
        user.click("stop");
        QVERIFY(user.sees("state", "Stopping"));
        user.click("stop");
        EVENTUALLY(user.can("run") && !isAlive(child));
        QVERIFY(!user.shows("ending") && !user.shows("runElsewhere"));
    }

    void closingAsksAndThenEndsTheScript() {
        const Scratch folder;
        ScriptUser user;
        user.dropAndRun(scriptWithPython(folder, "echo $$; exec sleep 600"));
        EVENTUALLY(user.output().endsWith('\n'));
        user.press(QKeySequence("Ctrl+Q"));
        QVERIFY(user.shows("closeQuestion") && !user.shows("leaveRunning"));
        user.click("stopAndClose");
        EVENTUALLY(!user.window.isVisible());
        QVERIFY(!isAlive(user.output().trimmed()));
    }

    void theProgramRunsAScriptAndASignalEndsBothWithoutAsking_data() {
        QTest::addColumn<int>("number");
        QTest::newRow("SIGTERM") << SIGTERM;
        QTest::newRow("SIGHUP") << SIGHUP;
    }
    void theProgramRunsAScriptAndASignalEndsBothWithoutAsking() {
        QFETCH(int, number);
        const Scratch folder;
        const fs::path script = scriptWithPython(folder, "echo $$ $4 >new; mv new started; exec sleep 600");
        QProcess window;
        window.setChildProcessModifier(
            [] { std::signal(SIGHUP, SIG_DFL); });  // the tests may run under nohup
        window.start(FEEDSCOPE_PROGRAM, {qt(script.native()), "--run", "--set", "num_workers=5"});
        EVENTUALLY(exists(folder / "started"));
        const QStringList started = qt(read_file(folder / "started")).trimmed().split(' ');
        QCOMPARE(started.value(1), "num_workers=5");
        kill(static_cast<pid_t>(window.processId()), number);
        QVERIFY(window.waitForFinished(test::kPatience));
        QVERIFY(window.exitCode() == 130 && !isAlive(started[0]));
    }

    void aSessionsScriptRunsOnlyOnceItsCommandIsFilledIn() {
        const Scratch folder;
        scriptWithPython(folder, "echo \"$@\"");
        ScriptUser user;
        user.openSession(recordedElsewhere(folder, host_name()));
        QVERIFY(!user.can("run") && user.sees("whyNoRun", "A session does not record its command"));
        QCOMPARE(user.field("scriptLauncher")->text(), "");
        user.click("tryBest");
        EVENTUALLY(user.messages().contains("Choose the interpreter") && !user.shows("trialQuestion"));

        user.type("scriptLauncher", ".venv/bin/python");
        user.showPage(PageId::WhatIf);
        QCOMPARE(test::cutTexts(user.window).join("\n"), "");
        user.click("tryAdvice");
        EVENTUALLY(user.shows("trialQuestion"));
        VERIFY_CONTAINS(user.text("trialWarning").toStdString(), "check that this is the same");
        QTest::keyClick(user.find<QDialog>("trialQuestion"), Qt::Key_Escape);
        EVENTUALLY(!user.find<QDialog>("trialQuestion"));
        QVERIFY(user.can("run") && !user.shows("scriptOutput"));

        // A trial that records nothing leaves its base on show.
        const fs::path base = user.session();
        user.click("tryAdvice");
        EVENTUALLY(user.shows("trialQuestion"));
        user.click("startTrial");
        EVENTUALLY(user.shows("ending"));
        VERIFY_CONTAINS(user.output().toStdString(), "--set num_workers=");
        QVERIFY(user.session() == base && user.shows("tryAdvice"));

        user.openSession(recordedElsewhere(folder, "far-away"));
        QVERIFY(!user.can("run"));
        VERIFY_CONTAINS(user.text("whyNoRun").toStdString(), "It ran on far-away");
    }

    void pagesThatASessionCannotFillHaveNoTab() {
        const Scratch folder;
        test::ScriptSession fed(folder / "fed.feedscope", test::watched_run());
        fed.wait = fed.compute / 1000;
        for (const int epoch : {0, 1}) fed.add_steps(epoch, 30);
        ScriptUser user;
        user.openSession(test::recorded(test::synthetic(folder, "")));
        QVERIFY(!user.pages().contains("Code"));
        user.showPage(PageId::WhatIf);
        user.openSession(fed.finish());
        QVERIFY(user.pages().contains("Code") && !user.pages().contains("What if") && !user.can("goWhat if"));
        QVERIFY(user.shows("verdict"));
    }
};

FEEDSCOPE_TEST(ScriptRunTest);

}  // namespace feedscope::script_runs

#include "script_run_test.moc"
