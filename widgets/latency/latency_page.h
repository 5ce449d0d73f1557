#pragma once
#include "widgets/page.h"

namespace feedscope {

class LatencyPage : public Page {
    Q_OBJECT

public:
    explicit LatencyPage(WindowContext& context) : Page(context) {}

protected:
    void refresh() override {}
};

}  // namespace feedscope
