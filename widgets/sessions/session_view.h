#pragma once
#include <QListView>

#include "widgets/common/page.h"
#include "widgets/sessions/session_library.h"

namespace feedscope {

class SessionModel;

// The library's sessions, with all that can be done to one. A click or Enter opens it.
class SessionView : public QListView {
    Q_OBJECT

public:
    static constexpr int kRowHeight = 44;

    // It lists at most `most` sessions.
    SessionView(WindowContext& context, std::size_t most);

    // Each word must be in the name, the notes or the file's name.
    void setSearch(const QString& words);
    const std::vector<SessionEntry>& entries() const;

signals:
    void listed();

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    using Command = void (SessionView::*)(const SessionEntry&);

    QAction* addCommand(const char* name, const QString& text, const QKeySequence& keys, Command command);
    const SessionEntry* current() const;
    void list();
    void revealOpen();
    void perform(Command command);
    bool refusesWhileLive(const SessionEntry& entry, const std::string& what);

    void open(const SessionEntry& entry);
    void compare(const SessionEntry& entry);
    void rename(const SessionEntry& entry);
    void editNotes(const SessionEntry& entry);
    void copyPath(const SessionEntry& entry);
    void forget(const SessionEntry& entry);
    void remove(const SessionEntry& entry);

    WindowContext& context_;
    SessionLibrary& library_;
    std::size_t most_;
    QStringList words_;
    std::filesystem::path revealed_;
    SessionModel* model_;
    QAction* compare_ = nullptr;
    QAction* forget_ = nullptr;
};

}  // namespace feedscope
