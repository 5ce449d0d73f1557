#pragma once
#include <QWidget>

#include "widgets/common/workspace.h"

namespace feedscope {

// A watched loader's advice, a row each, with "Try it".
class ScriptAdvice : public QWidget {
public:
    explicit ScriptAdvice(Workspace& workspace);

    // Call it only while there is a session.
    void present();

private:
    QWidget* makeRow(std::size_t index);

    Workspace& workspace_;
    std::vector<QWidget*> rows_;
};

}  // namespace feedscope
