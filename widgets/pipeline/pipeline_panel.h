#pragma once
#include "widgets/page.h"

namespace feedscope {

// Its dock's caption is its windowTitle().
class PipelinePanel : public QWidget {
    Q_OBJECT

public:
    explicit PipelinePanel(WindowContext&) {}

    QList<QAction*> fileActions() const { return {}; }
    QList<QAction*> editActions() const { return {}; }
    // False while there are unsaved edits: it then asks about them, and calls `retry` unless the user
    // cancels.
    bool mayLeave(const std::function<void()>& /*retry*/) { return true; }
};

}  // namespace feedscope
