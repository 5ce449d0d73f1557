#pragma once
#include "widgets/page.h"

namespace feedscope {

class TimelinePage : public Page {
    Q_OBJECT

public:
    explicit TimelinePage(WindowContext& context) : Page(context) {}

protected:
    void refresh() override {}
};

}  // namespace feedscope
