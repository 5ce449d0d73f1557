#include "widgets/sessions/session_library.h"

#include <QSettings>

#include "feedscope/run/runner.h"
#include "feedscope/session/session_edits.h"
#include "widgets/common/theme.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// Polled, since a watch on the folder would not tell of a writer that has died, or of a network disk.
constexpr std::chrono::milliseconds kScanInterval{1500};
constexpr const char* kElsewhere = "sessions/elsewhere";
constexpr int kMostRemembered = 200;

QStringList remembered() {
    return QSettings().value(kElsewhere).toStringList();
}

}  // namespace

SessionLibrary& SessionLibrary::of(Workspace& workspace) {
    auto* library = workspace.findChild<SessionLibrary*>();
    return library ? *library : *new SessionLibrary(workspace);
}

SessionLibrary::SessionLibrary(Workspace& workspace)
    : QObject(&workspace), workspace_(workspace), scanner_([this](const std::string& message) {
          emit workspace_.announced({Notice::Level::Error, "Could not list the sessions", message});
      }) {
    editor_.setMaxThreadCount(1);
    next_scan_.setSingleShot(true);
    connect(&next_scan_, &QTimer::timeout, this, &SessionLibrary::scan);
    connect(&workspace, &Workspace::changed, this, [this, last = std::pair(fs::path(), false)]() mutable {
        const Overview* overview = workspace_.overview();
        const std::pair now(overview ? workspace_.session() : fs::path(),
                            overview && overview->state.is_live());
        if (std::exchange(last, now) != now && overview) remember(now.first);
    });
    scan();
}

const SessionEntry* SessionLibrary::find(const fs::path& file) const {
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const SessionEntry& entry) { return entry.file == file; });
    return found == entries_.end() ? nullptr : &*found;
}

bool SessionLibrary::isElsewhere(const fs::path& file) {
    return file.parent_path() != sessions_folder() || file.extension() != ".feedscope";
}

void SessionLibrary::remember(const fs::path& file) {
    if (isElsewhere(file)) {
        QStringList files = remembered();
        files.removeAll(qt(file.native()));
        files.prepend(qt(file.native()));
        QSettings().setValue(kElsewhere, files.mid(0, kMostRemembered));
    }
    scan();
}

void SessionLibrary::forget(const fs::path& file) {
    QStringList files = remembered();
    if (files.removeAll(qt(file.native())) > 0) QSettings().setValue(kElsewhere, files);
    scan();
}

void SessionLibrary::scan() {
    scanner_.ask([this, catalog = catalog_](const std::stop_token&) -> Background::Reply {
        std::vector<fs::path> elsewhere;
        for (const QString& file : remembered()) elsewhere.emplace_back(file.toStdString());
        return [this, found = catalog->scan(sessions_folder(), elsewhere)] {
            next_scan_.start(found.is_complete ? kScanInterval : std::chrono::milliseconds(0));
            if (found.entries == entries_) return;
            entries_ = found.entries;
            emit changed();
        };
    });
}

// Unlike a Query, which keeps only the latest job, this loses no edit and no failure.
void SessionLibrary::edit(const std::string& failure_title, const std::function<void()>& change) {
    editor_.start([this, failure_title, change] {
        std::string failure;
        try {
            change();
        } catch (const std::exception& error) {
            failure = error.what();
        }
        QMetaObject::invokeMethod(this, [this, failure_title, failure] {
            if (!failure.empty()) emit workspace_.announced({Notice::Level::Error, failure_title, failure});
            workspace_.poll();
            scan();
        });
    });
}

void SessionLibrary::rename(const fs::path& file, const std::string& name) {
    edit("Could not rename", [=] { rename_session(file, name); });
}

void SessionLibrary::setNotes(const fs::path& file, const std::string& notes) {
    edit("Could not save the notes", [=] { set_session_notes(file, notes); });
}

void SessionLibrary::remove(const fs::path& file) {
    if (workspace_.session() == file) {
        if (!workspace_.draft().mayLeave([this, file] { remove(file); })) return;
        workspace_.close();
    }
    edit("Could not delete", [=] { delete_session(file); });
}

}  // namespace feedscope
