#pragma once
#include <QToolBar>

class QComboBox;

namespace feedscope {

class EpochBar;
class Navigator;
class TextLine;
class Workspace;

// Commands and the selection on the left; progress and the next run's device on the right.
class RunToolBar : public QToolBar {
    Q_OBJECT

public:
    explicit RunToolBar(Workspace& workspace);

    // A button that drops `menu` down; it is enabled when the menu's own action is.
    void addMenuButton(QMenu* menu, const QString& name, const QString& tip);
    void addIconButtons(const QList<QAction*>& actions);
    // Call it once, after adding the commands.
    void addRunControls(const Navigator& navigator);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void present();
    void presentDevices();

    Workspace& workspace_;
    TextLine* epoch_;
    EpochBar* bar_;
    TextLine* steps_;
    QComboBox* device_;
};

}  // namespace feedscope
