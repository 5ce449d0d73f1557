#pragma once
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMimeData>
#include <QTabBar>
#include <QTest>
#include <QToolBar>
#include <QToolTip>

#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/theme.h"
#include "widgets/shell/main_window.h"
#include "widgets/shell/message_bar.h"

namespace feedscope::test {

// Long enough for a loaded machine; no test waits it out.
inline constexpr int kPatience = 30000;

#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, feedscope::test::kPatience)

// A window, and what a person can do to it and read from it.
class WindowUser {
public:
    WindowUser() {
        window.setWindowState(Qt::WindowNoState);
        window.resize(1280, 720);
        window.show();
        for (const QAbstractItemView* view : window.findChildren<QAbstractItemView*>()) {
            if (view->model()) new QAbstractItemModelTester(view->model(), view->model());
        }
        focus();
    }

    template <class Widget>
    Widget* find(const QString& name = {}) const {
        return window.findChild<Widget*>(name);
    }
    QString text(const QString& name) const { return find<QLabel>(name)->text(); }
    bool sees(const QString& name, const QString& start) const {
        return find<QLabel>(name)->isVisible() && text(name).startsWith(start);
    }
    bool can(const QString& command) const { return find<QAction>(command)->isEnabled(); }
    bool seesTheEnd(const QString& state) const { return sees("state", state) && can("run"); }

    // The texts in the message bar, a line each.
    QString messages() const {
        QStringList texts;
        for (const QLabel* label : find<MessageBar>()->findChildren<QLabel*>("message")) {
            if (label->isVisible()) texts << label->text();
        }
        return texts.join('\n');
    }

    void press(const QKeySequence& keys) {
        focus();
        QTest::keySequence(&window, keys);
    }
    void click(const QString& name) {
        auto* action = find<QAction>(name);
        QTest::mouseClick(action ? find<QToolBar>()->widgetForAction(action) : find<QWidget>(name),
                          Qt::LeftButton);
    }
    void chooseFromMenu(const QString& button, const QString& command) {
        click(button);
        auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        QVERIFY(menu);
        QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(find<QAction>(command)).center());
    }
    void choose(const QString& box, const QString& entry) {
        EVENTUALLY(find<QComboBox>(box)->isEnabled());
        QTest::keyClicks(find<QComboBox>(box), entry);
    }

    void showPage(PageId page) {
        auto* tabs = find<QTabBar>("pageTabs");
        QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(static_cast<int>(page)).center());
    }
    void clickChart(const QString& name, double x) {
        window.grab();  // lays the plot out
        const auto* chart = find<ChartView>(name);
        QTest::mouseClick(chart->canvas(), Qt::LeftButton, {}, chart->pointAt(x));
    }
    void clickRow(const QString& name, int row) {
        auto* view = find<QAbstractItemView>(name);
        const QModelIndex index = view->model()->index(row, 0);
        view->scrollTo(index);
        QTest::mouseClick(view->viewport(), Qt::LeftButton, {}, view->visualRect(index).center());
    }
    const std::vector<ListingRow>& rows(const QString& name) const {
        return find<ListingView>(name)->listing().rows;
    }

    void answerDialog(const std::filesystem::path& path) {
        auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
        QVERIFY(dialog);
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        QVERIFY(QTest::qWaitForWindowActive(dialog));
        // Pasted, because on the offscreen platform the list of completions takes the focus from a typist.
        QApplication::clipboard()->setText(qt(path.native()));
        QTest::keySequence(name, QKeySequence::SelectAll);
        QTest::keyClick(name, Qt::Key_V, Qt::ControlModifier);
        while (QWidget* completions = QApplication::activePopupWidget()) completions->close();
        QTest::keyClick(name, Qt::Key_Return);
        QVERIFY(!dialog->isVisible());
    }

    void drop(const std::filesystem::path& path) {
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(qt(path.native()))});
        QDragEnterEvent enter({50, 200}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent drop({50, 200}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&window, &enter);
        QApplication::sendEvent(&window, &drop);
    }
    void dropAndRun(const std::filesystem::path& path) {
        drop(path);
        EVENTUALLY(can("run"));
        click("run");
    }

    void openSession(const std::filesystem::path& file) {
        drop(file);
        EVENTUALLY(session() == file && window.workspace().overview());
    }

    static QString tooltipAt(QWidget* widget, const QPoint& point) {
        QHelpEvent help(QEvent::ToolTip, point, widget->mapToGlobal(point));
        QApplication::sendEvent(widget, &help);
        return QToolTip::text();
    }

    std::filesystem::path session() { return window.workspace().session(); }

    const Selection& selection() { return window.navigator().selection(); }

    MainWindow window{FEEDSCOPE_EXAMPLES};

private:
    void focus() {
        window.activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&window));
    }
};

}  // namespace feedscope::test
