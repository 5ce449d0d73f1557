#include <fmt/format.h>
#include <sys/eventfd.h>

#include <QApplication>
#include <QCommandLineParser>
#include <QSettings>
#include <QSocketNotifier>
#include <clocale>
#include <csignal>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/base/program.h"
#include "feedscope/base/text.h"
#include "feedscope/run/built_in_models.h"
#include "widgets/shell/main_window.h"
#include "widgets/work/exporter.h"

namespace {

constexpr int kCannotDoTheJob = 2;
constexpr int kInterrupted = 130;

int refuse(const QString& message) {
    fmt::print(stderr, "feedscope: {}\n", feedscope::for_terminal(message.toStdString()));
    return kCannotDoTheJob;
}

// The build folder has the layout of an installation.
std::filesystem::path examplesFolder() {
    const std::filesystem::path programs = QApplication::applicationDirPath().toStdString();
    std::error_code absent;
    return weakly_canonical(programs / FEEDSCOPE_EXAMPLES_FROM_PROGRAMS, absent);
}

// A descriptor that becomes readable on SIGINT, SIGTERM or SIGHUP.
int watchForSignals() {
    static const int descriptor = eventfd(0, EFD_CLOEXEC);
    const auto note = +[](int) { eventfd_write(descriptor, 1); };
    feedscope::on_stop_signal(note);
    // A closing terminal may send it twice, and under nohup it stays ignored.
    if (std::signal(SIGHUP, note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
    return descriptor;
}

// The window waits for its threads as it is destroyed, and one may be held in a read that never returns.
void exitSoon(int status) {
    QSettings().sync();
    std::thread([status] {
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        std::_Exit(status);
    }).detach();
}

}  // namespace

int main(int argc, char** argv) {
    feedscope::let_torch_threads_sleep();
    try {
        feedscope::require_display();
    } catch (const feedscope::Error& error) {
        return refuse(error.what());
    }
    const int signalled = watchForSignals();
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("feedscope");
    QApplication::setApplicationName("feedscope");
    QApplication::setDesktopFileName("feedscope");
    // Qt adopts the user's locale, whose decimal comma would get into the files that we read and write.
    std::setlocale(LC_NUMERIC, "C");

    QCommandLineParser parser;
    parser.setApplicationDescription("Profiles and debugs the data pipelines of training jobs.");
    parser.addPositionalArgument(
        "FILE", "A script, a pipeline, a session, data or its URL, or an ssh:// name.", "[FILE]");
    parser.addOptions({{{"h", "help"}, "Show this help."},
                       {"run", "Start the run at once."},
                       {"set", "Override a setting of the pipeline, or an argument of a script's DataLoader.",
                        "table.key=value"}});
    if (!parser.parse(QApplication::arguments())) return refuse(parser.errorText());
    if (parser.isSet("help")) parser.showHelp();
    const QStringList files = parser.positionalArguments();
    if (files.size() > 1 && files.first().endsWith(".py"))
        return refuse("name the script alone; the window has a field for its arguments");
    if (files.size() > 1) return refuse("expected one FILE, found " + files.join(", "));
    if (files.isEmpty() && (parser.isSet("run") || parser.isSet("set")))
        return refuse("--run and --set need a FILE");

    feedscope::MainWindow window(examplesFolder());
    window.show();
    if (!files.isEmpty()) {
        feedscope::Overrides overrides;
        for (const QString& setting : parser.values("set")) overrides.push_back(setting.toStdString());
        window.workspace().open(files.first().toStdString(), overrides, parser.isSet("run"));
    }

    QSocketNotifier interruption(signalled, QSocketNotifier::Read);
    QObject::connect(&interruption, &QSocketNotifier::activated, &window, [&] {
        interruption.setEnabled(false);
        window.neverAsk();
        QApplication::closeAllWindows();
    });
    const int closed = QApplication::exec();
    const int status = interruption.isEnabled() ? closed : kInterrupted;
    if (!window.workspace().exporter().isBusy() && !window.workspace().isRunning()) exitSoon(status);
    return status;
}
