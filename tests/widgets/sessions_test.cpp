#include <QDialogButtonBox>
#include <QInputDialog>
#include <QMessageBox>
#include <QProcess>
#include <QPushButton>
#include <QSettings>

#include "feedscope/base/error.h"
#include "feedscope/session/session_edits.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/sessions/session_view.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::Scratch;
using test::synthetic;
using test::WindowUser;

// "name state", from the top down.
QStringList listed(const WindowUser& user, const QString& view = "sessions") {
    QStringList lines;
    for (const SessionEntry& entry : user.find<SessionView>(view)->entries())
        lines << qt(entry.name + " " + entry.state);
    return lines;
}

void pressInList(WindowUser& user, const QKeySequence& keys) {
    user.find<SessionView>("sessions")->setFocus();
    user.window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&user.window));
    QTest::keySequence(user.find<SessionView>("sessions"), keys);
}

void chooseForRow(WindowUser& user, int row, const QString& command) {
    auto* view = user.find<SessionView>("sessions");
    const QPoint point = view->visualRect(view->model()->index(row, 0)).center();
    QContextMenuEvent request(QContextMenuEvent::Mouse, point, view->viewport()->mapToGlobal(point));
    QApplication::sendEvent(view->viewport(), &request);
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    QVERIFY(menu);
    QTest::mouseClick(menu, Qt::LeftButton, {},
                      menu->actionGeometry(view->findChild<QAction*>(command)).center());
}

void answer(const QString& text) {
    auto* dialog = qobject_cast<QInputDialog*>(QApplication::activeModalWidget());
    QVERIFY(dialog && QTest::qWaitForWindowActive(dialog));
    QTest::keySequence(dialog->focusWidget(), QKeySequence::SelectAll);
    QTest::keyClicks(dialog->focusWidget(), text);
    QTest::mouseClick(dialog->findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok), Qt::LeftButton);
}

}  // namespace

class SessionsTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        fs::remove_all(sessions_folder());
        QSettings().remove("sessions");
    }

    void aRunCutShortByClosingOpensFromTheRecentOnes() {
        const Scratch folder;
        for (const char* name : {"a", "b", "c", "d"}) test::recorded(synthetic(folder, "", name));
        fs::path session;
        {
            WindowUser user;
            user.dropAndRun(synthetic(folder, test::kEndless));
            EVENTUALLY(listed(user).value(0) == "made Running" &&
                       !user.find<ChartView>("steps")->chart().columns.empty());
            chooseForRow(user, 0, "renameSession");
            EVENTUALLY(user.messages().contains("once it has ended"));
            session = user.session();
            VERIFY_CONTAINS(test::message_of<SessionError>([&] { delete_session(session); }), "stop its run");
            user.press(QKeySequence("Ctrl+Q"));
            user.click("stopAndClose");
            EVENTUALLY(!user.window.isVisible());
        }
        WindowUser user;
        EVENTUALLY(listed(user, "recentSessions") ==
                   QStringList({"made Stopped", "d Finished", "c Finished", "b Finished"}));
        EVENTUALLY(user.find<SessionView>("recentSessions")->height() == 4 * SessionView::kRowHeight);
        QCOMPARE(user.window.size(), QSize(1280, 720));
        user.clickRow("recentSessions", 0);
        EVENTUALLY(user.seesTheEnd("Stopped") && user.session() == session);
        QVERIFY(!user.find<ChartView>("steps")->chart().columns.empty());
    }

    void searchesRenamesAnnotatesAndDeletes() {
        const Scratch folder;
        const fs::path older = test::recorded(synthetic(folder, "", "older"));
        const fs::path newer = test::recorded(synthetic(folder, "", "newer"));
        WindowUser user;
        EVENTUALLY(listed(user) == QStringList({"newer Finished", "older Finished"}));
        auto* search = user.find<QLineEdit>("sessionSearch");
        QTest::keyClicks(search, "OLD");
        QCOMPARE(listed(user), {"older Finished"});
        QTest::keyClick(search, Qt::Key_Return);
        pressInList(user, Qt::Key_Return);
        EVENTUALLY(user.session() == older);

        pressInList(user, Qt::Key_F2);
        answer("<b>bold</b>");
        EVENTUALLY(user.window.windowTitle().startsWith("<b>bold</b>") &&
                   listed(user).value(0).startsWith("<b>"));
        auto* view = user.find<SessionView>("sessions");
        QVERIFY(user.tooltipAt(view->viewport(), {30, 10}).contains("&lt;b&gt;bold"));
        pressInList(user, QKeySequence::Copy);
        QCOMPARE(QApplication::clipboard()->text(), qt(older.native()));
        pressInList(user, Qt::Key_F2);
        answer(" ");
        EVENTUALLY(user.messages().contains("needs a name"));

        QTest::keySequence(search, QKeySequence::SelectAll);
        QTest::keyClick(search, Qt::Key_Backspace);
        chooseForRow(user, 0, "sessionNotes");
        answer("half the RAM'); DROP TABLE run; --");
        QTest::keyClicks(search, "ram half");
        EVENTUALLY(listed(user) == QStringList{"newer Finished"});
        QCOMPARE(SessionReader(newer).info().notes, "half the RAM'); DROP TABLE run; --");
        chooseForRow(user, 0, "compareSession");
        EVENTUALLY(user.sees("compareVerdict", "B runs at"));
        QVERIFY(user.find<QComboBox>("sessionA")->currentText().startsWith("newer"));

        QTest::keySequence(search, QKeySequence::SelectAll);
        QTest::keyClicks(search, "bold");
        QTest::keyClick(search, Qt::Key_Return);
        for (const bool confirms : {false, true}) {
            QVERIFY(fs::exists(older) && user.session() == older);
            pressInList(user, Qt::Key_Delete);
            auto* question = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
            QVERIFY(question && question->textFormat() == Qt::PlainText);
            QVERIFY(question->text().contains(qt(older.filename().native())));
            QTest::mouseClick(confirms ? question->findChild<QAbstractButton*>("confirmDelete")
                                       : question->button(QMessageBox::Cancel),
                              Qt::LeftButton);
        }
        EVENTUALLY(!fs::exists(older) && listed(user).isEmpty());
        QVERIFY(user.session().empty() && fs::exists(newer));
    }

    void noticesAnotherProcessItsDeathAndVanishedFiles() {
        const Scratch folder;
        WindowUser user;
        QProcess other;
        other.start(FEEDSCOPE_PROGRAM, {"run", qt(synthetic(folder, test::kEndless, "afar").native())});
        EVENTUALLY(listed(user) == QStringList{"afar Running"});
        other.kill();
        EVENTUALLY(listed(user) == QStringList{"afar Interrupted"});
        const fs::path file = user.find<SessionView>("sessions")->entries()[0].file;
        QVERIFY(fs::exists(file.string() + "-wal"));
        delete_session(file);
        QVERIFY(fs::is_empty(sessions_folder()));
        EVENTUALLY(listed(user).isEmpty());
    }

    void remembersSessionsFromElsewhere() {
        const Scratch folder;
        fs::rename(test::recorded(synthetic(folder, "")), folder / "moved.feedscope");
        WindowUser().openSession(folder / "moved.feedscope");
        WindowUser user;
        EVENTUALLY(listed(user) == QStringList{"made Finished"});
        chooseForRow(user, 0, "forgetSession");
        EVENTUALLY(listed(user).isEmpty());
        QVERIFY(fs::exists(folder / "moved.feedscope"));
    }

    void theCatalogReadsEachFileOnceAndSurvivesDamage() {
        const Scratch folder;
        const std::string session = read_file(test::recorded(synthetic(folder, "")));
        for (int i = 0; i < 150; ++i) folder.write(fmt::format("all/{}.feedscope", i), session);
        folder.write("all/cut.feedscope", session.substr(0, 5000));
        folder.write("all/reserved.feedscope", "");
        SessionCatalog catalog;
        QVERIFY(!catalog.scan(folder / "all", {}).is_complete);
        const auto [entries, is_complete] = catalog.scan(folder / "all", {folder / "gone.feedscope"});
        QVERIFY(is_complete && entries.size() == 151);
        QCOMPARE(entries[0].name + " " + entries[0].state, "cut Unreadable");

        const fs::path file = folder / "all/7.feedscope";
        const auto written = fs::last_write_time(file);
        write_file(file, std::string(session.size(), 'x'));
        fs::last_write_time(file, written);
        QVERIFY(catalog.scan(folder / "all", {}).entries == entries);
        fs::last_write_time(file, written + std::chrono::hours(1));
        QCOMPARE(catalog.scan(folder / "all", {}).entries[0].name, "7");

        const auto noon = static_cast<double>(QDateTime({2026, 3, 4}, {12, 5}).toSecsSinceEpoch());
        const SessionEntry entry{.started_at = noon};
        QCOMPARE(entry.when(noon + 3600), "today 12:05");
        QCOMPARE(entry.when(noon + 13 * 3600), "yesterday 12:05");
        QCOMPARE(entry.when(noon + 37 * 3600), "2026-03-04 12:05");
    }
};

FEEDSCOPE_TEST(SessionsTest);

}  // namespace feedscope

#include "sessions_test.moc"
