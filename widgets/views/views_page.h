#pragma once
#include "widgets/page.h"

namespace feedscope {

class ViewsPage : public Page {
    Q_OBJECT

public:
    explicit ViewsPage(WindowContext& context) : Page(context) {}

protected:
    void refresh() override {}
};

}  // namespace feedscope
