#pragma once
#include "widgets/page.h"

namespace feedscope {

class GuardsPage : public Page {
    Q_OBJECT

public:
    explicit GuardsPage(WindowContext& context) : Page(context) {}

protected:
    void refresh() override {}
};

}  // namespace feedscope
