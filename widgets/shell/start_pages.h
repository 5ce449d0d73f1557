#pragma once
#include <QWidget>

#include "feedscope/pipeline/pipeline.h"
#include "widgets/common/page.h"

class QAction;

// What the window shows while it has no session.
namespace feedscope {

// Nothing is open.
class StartPage : public Patch {
    Q_OBJECT

public:
    StartPage(WindowContext& context, QAction* open_file, QAction* open_folder);

signals:
    void exampleChosen(const QString& file_name);
};

// A pipeline is open, and has not run yet or is just starting.
class ReadyPage : public Patch {
    Q_OBJECT

public:
    explicit ReadyPage(QAction* run);

    void present(const Pipeline& pipeline, bool starting);

private:
    TextLine* title_;
    TextLine* hint_;
    std::array<TextLine*, 5> facts_{};
};

}  // namespace feedscope
