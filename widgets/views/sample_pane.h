#pragma once
#include <QPointer>
#include <QWidget>

#include "widgets/views/raw_picture.h"

class QStackedLayout;
class QToolButton;

namespace feedscope {

class ChartView;
class HeadingLine;
class ProbePanel;
class TransformCards;
class ViewSheet;

// A small button for going to the one before or after.
QToolButton* arrowButton(const char* name, Qt::ArrowType way, const QString& tip);

// "One sample": the raw sample, the grid of its views, and one key after each transform.
class SamplePane : public QWidget {
    Q_OBJECT

public:
    SamplePane();

    // While this pane is visible, it shows the probed point there.
    void probeInto(ProbePanel* panel);

    // The study may be null.
    void present(std::shared_ptr<const SampleStudy> study, bool editable);
    void setBoxes(RawPicture::Boxes boxes);

    const SampleStudy* study() const { return study_.get(); }

signals:
    // A point was clicked.
    void probed();
    void chosen(const feedscope::Link& link);
    void edited(const std::string& setting, const std::string& value);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void turnEpochs(int pages);
    void hover(const std::optional<ProbePoint>& point);
    void pin(const ProbePoint& point);
    void showProbe();

    std::shared_ptr<const SampleStudy> study_;
    RawPicture::Boxes boxes_ = RawPicture::Boxes::ThisEpoch;
    std::optional<ProbePoint> pinned_;
    std::optional<ProbePoint> hovered_;

    HeadingLine* raw_heading_;
    RawPicture* raw_;
    ChartView* raw_plot_;
    QStackedLayout* raw_forms_;
    HeadingLine* grid_heading_;
    QToolButton* earlier_;
    ViewSheet* grid_;
    HeadingLine* transforms_heading_;
    TransformCards* steps_;
    QPointer<ProbePanel> probe_;
};

}  // namespace feedscope
