#pragma once
#include <fmt/format.h>

#include <QApplication>
#include <QMetaEnum>
#include <QMimeData>
#include <QTabBar>
#include <QTest>
#include <QThread>
#include <QTimer>
#include <ctime>

#include "feedscope/base/units.h"
#include "widgets/common/chart_view.h"
#include "widgets/shell/main_window.h"

// What window_bench drives and times the window with. Whatever goes wrong is thrown.
namespace feedscope::bench {

inline constexpr QSize kWindowSize(1440, 900);

struct Task {
    Nanoseconds length = 0;
    std::string what;
};

// Times every event that the UI thread handles outside another, and counts one widget's paints.
class Application : public QApplication {
public:
    using QApplication::QApplication;

    static Application& instance() { return *dynamic_cast<Application*>(QApplication::instance()); }

    Task takeLongestTask() { return std::exchange(longest_, {}); }
    void watch(const QWidget* widget) { watched_ = widget; }
    std::int64_t paints() const { return paints_; }

    bool notify(QObject* receiver, QEvent* event) override {
        if (QThread::currentThread() != thread()) return QApplication::notify(receiver, event);
        // The event may delete its receiver.
        const char* const kind = receiver->metaObject()->className();
        const QEvent::Type type = event->type();
        if (receiver == watched_ && type == QEvent::Paint) ++paints_;
        const Nanoseconds start = now();
        ++depth_;
        const bool handled = QApplication::notify(receiver, event);
        if (const Nanoseconds length = now() - start; --depth_ == 0 && length > longest_.length) {
            const char* const name = QMetaEnum::fromType<QEvent::Type>().valueToKey(type);
            longest_ = {length, fmt::format("{} for {}", name != nullptr ? name : "an event", kind)};
        }
        return handled;
    }

private:
    int depth_ = 0;
    Task longest_;
    const QObject* watched_ = nullptr;
    std::int64_t paints_ = 0;
};

// Sleeps between events as the program's own loop does, so waiting costs a run nothing.
inline void waitUntil(const std::function<bool()>& done) {
    constexpr double kPatienceSeconds = 1800;
    QTimer wake_up;
    wake_up.start(1000);
    for (const Nanoseconds start = now(); !done();) {
        if (to_seconds(now() - start) > kPatienceSeconds)
            throw std::runtime_error("the window never got there");
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }
}

inline void waitFor(double seconds) {
    QEventLoop loop;
    QTimer::singleShot(qRound(seconds * 1000), &loop, &QEventLoop::quit);
    loop.exec();
}

// Waits that long, and returns how many cores this process kept busy.
inline double coresUsedIn(double seconds) {
    const std::clock_t before = std::clock();
    const Nanoseconds start = now();
    waitFor(seconds);
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / to_seconds(now() - start);
}

inline void dragTo(QWidget& widget, const QPoint& point) {
    QMouseEvent move(QEvent::MouseMove, point, widget.mapToGlobal(point), Qt::NoButton, Qt::LeftButton, {});
    QApplication::sendEvent(&widget, &move);
}

inline void turnWheel(QWidget& widget, int notches) {
    const QPoint point = widget.rect().center();
    QWheelEvent wheel(point, widget.mapToGlobal(point), {}, {0, notches * QWheelEvent::DefaultDeltasPerStep},
                      Qt::NoButton, {}, Qt::NoScrollPhase, false);
    QApplication::sendEvent(&widget, &wheel);
}

class WindowDriver {
public:
    WindowDriver() {
        QObject::connect(&window.workspace(), &Workspace::announced, &window, [this](const Notice& notice) {
            if (notice.level == Notice::Level::Error) error_ = notice.title + ": " + notice.text;
        });
        window.setWindowState(Qt::WindowNoState);
        window.resize(kWindowSize);
        window.show();
        if (!QTest::qWaitForWindowExposed(&window)) throw std::runtime_error("the window did not appear");
        waitFor(0.1);
    }

    // Returns once the Overview's steps have been painted.
    void openSession(const std::filesystem::path& file) {
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(qt(file.native()))});
        QDragEnterEvent enter({50, 200}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent drop({50, 200}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&window, &enter);
        QApplication::sendEvent(&window, &drop);
        expect([this] { return !steps().chart().columns.empty(); });
        // The plot is drawn from a timer, and only a paint after that shows it.
        QApplication::processEvents();
        Application::instance().watch(steps().canvas());
        const std::int64_t paints = Application::instance().paints();
        steps().canvas()->update();
        expect([paints] { return Application::instance().paints() > paints; });
    }

    // As `feedscope-gui FILE --run` does. Returns once the first step shows.
    void startRun(const std::filesystem::path& pipeline, const Overrides& overrides) {
        window.workspace().open(pipeline, overrides, true);
        expect([this] { return !steps().chart().columns.empty(); });
    }

    void stopRun() {
        window.findChild<QAction*>("stop")->trigger();
        expect([this] { return !window.workspace().isRunning(); });
    }

    void showPage(int page) {
        auto* tabs = window.findChild<QTabBar*>("pageTabs");
        QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(page).center());
        expect([&] { return window.navigator().page() == static_cast<PageId>(page); });
    }

    // Clicks the middle of the Overview's steps.
    void selectAStep() {
        showPage(static_cast<int>(PageId::Overview));
        waitFor(0.1);
        const std::vector<Column>& columns = steps().chart().columns;
        const Column& middle = columns[columns.size() / 2];
        QTest::mouseClick(steps().canvas(), Qt::LeftButton, {},
                          steps().pointAt((middle.from + middle.to) / 2));
        if (!window.navigator().selection().steps) throw std::runtime_error("the click selected no step");
    }

    // Until all reading and painting is over.
    void waitUntilIdle() {
        while (coresUsedIn(0.4) > 0.03) check();
        check();
    }

    MainWindow window{FEEDSCOPE_EXAMPLES};

private:
    const ChartView& steps() const { return *window.findChild<ChartView*>("steps"); }

    void check() const {
        if (!error_.empty()) throw std::runtime_error(error_);
    }

    void expect(const std::function<bool()>& done) {
        waitUntil([&] { return done() || !error_.empty(); });
        check();
    }

    std::string error_;
};

}  // namespace feedscope::bench
