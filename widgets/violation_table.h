#pragma once
#include <QTreeView>

#include "feedscope/analysis/overview.h"

namespace feedscope {

class ViolationModel;

// The latest violations, newest first. It is as tall as a few rows, and scrolls for the rest.
class ViolationTable : public QTreeView {
    Q_OBJECT

public:
    enum Column { Guard, Step, Time, Finding, Origin, ColumnCount };

    ViolationTable();

    void present(const ViolationPanel& panel);

private:
    ViolationModel* model_;
};

}  // namespace feedscope
