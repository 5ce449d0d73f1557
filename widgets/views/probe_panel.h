#pragma once
#include <QWidget>

#include "feedscope/inspect/view_transforms.h"

class QPushButton;

namespace feedscope {

class HeadingLine;

class ChannelTableView : public QWidget {
    Q_OBJECT

public:
    void present(const ChannelTable& table);
    const ChannelTable& table() const { return table_; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    ChannelTable table_;
};

// The pixel probe and the histogram of one step's array, for the inspector.
class ProbePanel : public QWidget {
    Q_OBJECT

public:
    ProbePanel();

    // The point's step has an array.
    void present(const std::vector<TransformView>& views, const ProbePoint& point);
    void presentNothing(const QString& why, bool has_key);

signals:
    void copyAsked();
    void saveAsked();

private:
    class Magnifier;
    class Bars;

    HeadingLine* probe_heading_;
    Magnifier* magnifier_;
    ChannelTableView* values_;
    HeadingLine* histogram_heading_;
    Bars* bars_;
    ChannelTableView* figures_;
    QWidget* histogram_;
    QPushButton* copy_;
    QPushButton* save_;
};

}  // namespace feedscope
