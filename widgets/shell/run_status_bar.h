#pragma once
#include <QStatusBar>

namespace feedscope {

class Dot;
class TextLine;
class Workspace;

// The state of the run, where its session is saved, and what it uses.
class RunStatusBar : public QStatusBar {
    Q_OBJECT

public:
    explicit RunStatusBar(const Workspace& workspace);

private:
    void present();

    const Workspace& workspace_;
    Dot* dot_;
    TextLine* state_;
    TextLine* server_;
    QWidget* details_;
    TextLine* file_;
    TextLine* size_;
    TextLine* events_lost_;
    TextLine* violations_;
    TextLine* setup_;
    TextLine* memory_;
};

}  // namespace feedscope
