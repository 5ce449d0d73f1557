#pragma once
#include <QScrollArea>

#include "feedscope/inspect/view_tiles.h"

namespace feedscope {

// A watched loader's row from left to right: what went in, each transform's result, and what was delivered.
// Text is there in full, to scroll through and to copy.
class StageCards : public QScrollArea {
    Q_OBJECT

public:
    StageCards();

    // The tile has a look.
    void present(const ViewTile& tile);

private:
    std::shared_ptr<const RowLook> shown_;
};

}  // namespace feedscope
