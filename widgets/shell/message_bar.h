#pragma once
#include <QWidget>

#include "feedscope/pages/overview/overview.h"

namespace feedscope {

// Errors, warnings and notes, a row each, above the page. It takes no room when it has none.
class MessageBar : public QWidget {
    Q_OBJECT

public:
    MessageBar();

    // What came of the user's last command. An error here hides the session's own, which may be the same.
    void announce(const Notice& notice);
    void setSessionNotices(const std::vector<Notice>& notices);
    void setMachineWarning(const std::string& text);

    // Drops all but the machine's warning.
    void clear();
    void dismissAll();

    const std::vector<Notice>& shown() const { return shown_; }

private:
    void dismiss(const Notice& notice);
    void rebuild();
    QWidget* makeRow(const Notice& notice);

    std::optional<Notice> announced_;
    std::optional<Notice> machine_;
    std::vector<Notice> of_session_;
    std::vector<Notice> dismissed_;
    std::vector<Notice> shown_;
};

}  // namespace feedscope
