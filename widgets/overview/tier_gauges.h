#pragma once
#include <QWidget>

#include "feedscope/pages/overview/overview.h"

namespace feedscope {

// Each tier's share of the samples, as a figure and a bar, and in words how full it is.
class TierGauges : public QWidget {
    Q_OBJECT

public:
    void present(const std::vector<Gauge>& gauges);
    const std::vector<Gauge>& gauges() const { return gauges_; }

    QSize minimumSizeHint() const override { return {220, 92}; }

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QRect rowRect(std::size_t index) const;

    std::vector<Gauge> gauges_;
};

}  // namespace feedscope
