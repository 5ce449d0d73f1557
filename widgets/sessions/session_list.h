#pragma once
#include "widgets/page.h"

namespace feedscope {

// Its dock's caption is its windowTitle().
class SessionList : public QWidget {
    Q_OBJECT

public:
    explicit SessionList(WindowContext&) {}
};

}  // namespace feedscope
