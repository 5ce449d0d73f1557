#pragma once
#include "widgets/page.h"

namespace feedscope {

class ComparePage : public Page {
    Q_OBJECT

public:
    explicit ComparePage(WindowContext& context) : Page(context) {}

protected:
    void refresh() override {}
};

}  // namespace feedscope
