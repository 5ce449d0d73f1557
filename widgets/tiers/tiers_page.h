#pragma once
#include "widgets/page.h"

namespace feedscope {

class TiersPage : public Page {
    Q_OBJECT

public:
    explicit TiersPage(WindowContext& context) : Page(context) {}

protected:
    void refresh() override {}
};

}  // namespace feedscope
