#include <QProcess>
#include <QSettings>
#include <csignal>

#include "cut_text.h"
#include "fixtures.h"
#include "script_session.h"
#include "script_user.h"
#include "support/test_registry.h"

// The server is this machine, behind a stand-in for ssh.
namespace feedscope::server_window {
namespace {

namespace fs = std::filesystem;
using test::Scratch;
using test::ScriptUser;

constexpr std::string_view kSsh = R"(
cd '{}'; echo "$@" >arguments; echo $$ >pid
if [ -e down ]; then echo '<b>No route' >&2; exit 255; fi
if [ -e silent ]; then exec sleep 600; fi
XDG_DATA_HOME=$PWD/data exec '{}' serve
)";

class Server {
public:
    static std::string name(const fs::path& path) { return "ssh://box" + path.string(); }
    std::string sshArguments() const { return read_file(folder / "arguments"); }
    void goDown() const {
        folder.write("down", "");
        kill(std::stoi(read_file(folder / "pid")), SIGKILL);
    }

    const Scratch folder;

private:
    test::Variable ssh_{
        "FEEDSCOPE_SSH",
        test::shellProgram(folder, "ssh", fmt::format(kSsh, folder.path().string(), FEEDSCOPE_PROGRAM))};
};

void askFor(ScriptUser& user, const std::string& name) {
    user.type("serverName", qt(name));
    QTest::keyClick(user.find<QComboBox>("serverName"), Qt::Key_Return);
    QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
}

}  // namespace

class ServerWindowTest : public QObject {
    Q_OBJECT

private slots:
    void init() { QSettings().clear(); }

    void aJobIsFollowedThroughALostConnectionAndItsCopyStays() {
        const Server server;
        test::ScriptSession run(server.folder / "run.feedscope", test::watched_run());
        run.add_steps(0, 30);
        ScriptUser user;
        user.click("openServerButton");
        askFor(user, "-box/run.feedscope");
        QVERIFY(user.sees("serverFault", "expected [USER@]HOST"));
        QCOMPARE(test::cutTexts(*user.find<QDialog>("serverDialog")).join("\n"), "");
        user.type("serverProgram", "/opt/feedscope");
        askFor(user, "box" + run.file().string());
        EVENTUALLY(user.sees("progress", "30 steps"));
        QVERIFY(user.sees("server", "following box") && user.session() != run.file());
        VERIFY_CONTAINS(server.sshArguments(), "-- box /opt/feedscope serve");
        QVERIFY(user.field("scriptHost")->text() == "box" && !user.can("run"));

        server.goDown();
        run.add_steps(1, 30);
        EVENTUALLY(user.sees("link", "No answer from box since ") &&
                   user.text("link").contains("<b>No route"));
        QCOMPARE(test::cutTexts(user.window).join("\n"), "");
        remove(server.folder / "down");
        EVENTUALLY(!user.shows("link") && user.sees("progress", "60 steps"));
        run.finish();
        EVENTUALLY(user.sees("state", "Finished") && !user.shows("server"));

        ScriptUser later;
        later.openSession(user.session());
        later.chooseFromMenu("open", "openServer");
        QCOMPARE(later.field("serverName")->text(), qt(Server::name(run.file())));
        QCOMPARE(later.field("serverProgram")->text(), "/opt/feedscope");
    }

    void connectingCanBeCancelledAndAFailureIsAMessage() {
        const Server server;
        server.folder.write("silent", "");
        ScriptUser user;
        user.press(QKeySequence("Ctrl+Shift+H"));
        askFor(user, "box");
        EVENTUALLY(user.sees("link", "Waiting for box") && exists(server.folder / "pid"));
        user.click("linkButton");
        QVERIFY(!user.shows("link") && user.sees("state", "Nothing is open"));

        server.folder.write("down", "");
        user.press(QKeySequence("Ctrl+Shift+H"));
        askFor(user, "box");
        EVENTUALLY(user.messages().contains("No route"));
        QVERIFY(!user.shows("link") && !user.can("stop"));
    }

    void aCopysDataIsSaidToBeTheServersAndIsNotTriedHere() {
        const Server server;
        const fs::path session =
            test::recorded(test::photos(server.folder), {"run.epochs=2", "loader.batch_size=2"});
        ScriptUser user;
        user.window.workspace().open(Server::name(session));
        EVENTUALLY(user.seesTheEnd("Finished"));
        EVENTUALLY(user.messages().contains("read that path on this machine"));
        QVERIFY(!user.window.workspace().runTrial({"loader.workers=1"}));
        EVENTUALLY(user.messages().contains("recorded on box"));
    }

    void closingCanLeaveAScriptRunningThere() {
        const Server server;
        const Scratch& folder = server.folder;
        const fs::path python = test::shellProgram(
            folder, "python",
            "echo begun; until [ -e go ] || [ ! -e python ]; do sleep 0.05; done; touch ended");
        folder.write("train.py", "");
        ScriptUser user;
        user.click("openServerButton");
        askFor(user, Server::name(folder / "train.py"));
        EVENTUALLY(user.sees("readyTitle", "train.py is open"));
        QVERIFY(user.field("scriptHost")->text() == "box" && !exists(folder / "pid"));
        user.type("scriptLauncher", qt(python.native()));
        user.click("run");
        EVENTUALLY(user.output() == "begun\n");
        server.goDown();
        EVENTUALLY(user.sees("runLink", "No answer from box"));
        user.click("stop");
        QVERIFY(user.text("state").endsWith("Stop again leaves it running"));

        user.press(QKeySequence("Ctrl+Q"));
        user.click("leaveRunning");
        EVENTUALLY(!user.window.isVisible());
        folder.write("go", "");
        EVENTUALLY(exists(folder / "ended"));
    }

    void theProgramTakesAnSshName() {
        const Server server;
        server.folder.write("down", "");
        QProcess window;
        window.start(FEEDSCOPE_PROGRAM, {"ssh://me@box:2222/a/run.feedscope"});
        EVENTUALLY(exists(server.folder / "pid"));
        VERIFY_CONTAINS(server.sshArguments(), "-p 2222 -- me@box");
        window.terminate();
        QVERIFY(window.waitForFinished(test::kPatience));
    }
};

FEEDSCOPE_TEST(ServerWindowTest);

}  // namespace feedscope::server_window

#include "server_window_test.moc"
