#pragma once
#include <QWidget>

#include "feedscope/pipeline/pipeline.h"
#include "widgets/common/page.h"

class QAction;
class QMenu;

// What the window shows while it has no session.
namespace feedscope {

class Paragraph;

// Nothing is open.
class StartPage : public Patch {
    Q_OBJECT

public:
    StartPage(WindowContext& context, const QMenu& open_menu);

signals:
    void exampleChosen(const QString& file_name);
};

// A pipeline or a script is open, and has not run yet or is just starting.
class ReadyPage : public Patch {
    Q_OBJECT

public:
    explicit ReadyPage(QAction* run);

    void present(Workspace& workspace);

private:
    void presentFacts(const Pipeline& pipeline);

    TextLine* title_;
    TextLine* hint_;
    Paragraph* detail_;  // a script's command, or a fault
    QWidget* table_;
    std::array<TextLine*, 5> facts_{};
};

}  // namespace feedscope
