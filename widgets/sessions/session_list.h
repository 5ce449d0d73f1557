#pragma once
#include "widgets/common/page.h"

namespace feedscope {

// The Sessions dock. Its caption is its windowTitle().
class SessionList : public QWidget {
    Q_OBJECT

public:
    explicit SessionList(WindowContext& context);
};

}  // namespace feedscope
