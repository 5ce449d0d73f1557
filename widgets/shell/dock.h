#pragma once
#include <QDockWidget>

namespace feedscope {

// A dock with a flat title bar, whose caption is its contents' windowTitle().
class Dock : public QDockWidget {
    Q_OBJECT

public:
    Dock(const char* name, const QString& title, QWidget* contents);

    // Shows it and gives it the keyboard; or hides it, if it has the keyboard already.
    void summon();
};

// Parts the docks from the centre by rules, which can still be dragged.
void useThinSeparators(QWidget* window);

}  // namespace feedscope
