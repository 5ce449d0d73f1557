#pragma once
#include <QTimer>

#include "feedscope/pages/sessions/session_catalog.h"
#include "widgets/common/query.h"
#include "widgets/common/workspace.h"

namespace feedscope {

// The user's sessions: those in sessions_folder() and those opened from elsewhere. It keeps itself up to
// date.
class SessionLibrary : public QObject {
    Q_OBJECT

public:
    // The one that all parts of a window share. The workspace owns it.
    static SessionLibrary& of(Workspace& workspace);

    // Newest first.
    const std::vector<SessionEntry>& entries() const { return entries_; }
    const SessionEntry* find(const std::filesystem::path& file) const;

    static bool isElsewhere(const std::filesystem::path& file);
    void remember(const std::filesystem::path& file);
    void forget(const std::filesystem::path& file);

    // Each returns at once. A failure is announced through the workspace.
    void rename(const std::filesystem::path& file, const std::string& name);
    void setNotes(const std::filesystem::path& file, const std::string& notes);
    void remove(const std::filesystem::path& file);

signals:
    void changed();
    // For the Compare page.
    void comparisonAsked(const std::filesystem::path& with);

private:
    explicit SessionLibrary(Workspace& workspace);

    void scan();
    void edit(const std::string& failure_title, const std::function<void()>& change);

    Workspace& workspace_;
    std::vector<SessionEntry> entries_;
    std::shared_ptr<SessionCatalog> catalog_ = std::make_shared<SessionCatalog>();
    QTimer next_scan_;
    Query scanner_;
    QThreadPool editor_;
};

}  // namespace feedscope
