#pragma once
#include "widgets/page.h"

namespace feedscope {

// Its dock's caption is its windowTitle().
class PipelinePanel : public QWidget {
    Q_OBJECT

public:
    explicit PipelinePanel(WindowContext&) {}
};

}  // namespace feedscope
