#pragma once
#include <QObject>

class QWidget;

namespace feedscope {

class Workspace;

// Decides when a window may close: it asks about unsaved edits and about a run, and waits for a stopped run's
// session to be a finished file.
class Closing : public QObject {
public:
    Closing(Workspace& workspace, QWidget* window);

    // If not, the window is closed again once it may, unless the user cancels.
    bool mayClose();
    // For a signal. Edits are dropped and a run is stopped, but one on a server goes on.
    void neverAsk();

private:
    void askAboutRun();
    void stopAndClose();

    Workspace& workspace_;
    QWidget* window_;
    bool asks_ = true;
    bool is_waiting_ = false;
};

}  // namespace feedscope
