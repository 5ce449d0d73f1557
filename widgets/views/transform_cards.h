#pragma once
#include <QScrollArea>

#include "feedscope/inspect/view_sample.h"
#include "widgets/views/sight_painter.h"

class QCheckBox;
class QHBoxLayout;
class QLineEdit;
class QVBoxLayout;

namespace feedscope {

class TextLine;

// What one transform made of a pick, what it drew, and its parameters to edit.
class TransformCard : public QWidget {
    Q_OBJECT

public:
    // It can present any view that it fits(). One that `leads_on` points to the next.
    TransformCard(const TransformView& view, bool leads_on);
    ~TransformCard() override;

    bool fits(const TransformView& view) const;
    // `lines` of figures are kept free under the picture. `kept` is the part of it that is not dimmed.
    void present(const TransformView& view, bool editable, int lines, const std::optional<RawBox>& kept = {});
    void presentThumbnail(const std::string& thumbnail);
    void setProbed(const std::optional<QPointF>& share);

    const TransformView& view() const { return view_; }
    QRect pictureRect() const;

signals:
    void edited(const std::string& setting, const std::string& value);
    // As RawPicture's.
    void hovered(const std::optional<QPointF>& share);
    void clicked(const QPointF& share);

protected:
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QRect pictureArea() const;
    QRect lineRect(int line) const;
    void placeControls();
    void showParameters();
    void edit(const std::string& key, const std::string& value);
    void drawLines(QPainter& painter) const;

    TransformView view_;
    bool leads_on_;
    SightPainter picture_;
    int lines_ = 0;
    std::optional<RawBox> kept_;
    std::optional<QPointF> probed_;
    QCheckBox* switch_ = nullptr;
    TextLine* title_;
    std::vector<QLineEdit*> editors_;  // one for each parameter
};

// The cards of a study in a row, and last the stored thumbnail where it differs from them.
class TransformCards : public QScrollArea {
    Q_OBJECT

public:
    TransformCards();

    void present(const SampleStudy& study, bool editable);
    void setProbed(const ProbePoint& point);

    const std::vector<TransformCard*>& cards() const { return cards_; }

signals:
    void edited(const std::string& setting, const std::string& value);
    void hovered(const std::optional<feedscope::ProbePoint>& point);
    void clicked(const feedscope::ProbePoint& point);

private:
    void rebuild(const std::vector<TransformView>& views);

    QHBoxLayout* row_;
    std::vector<TransformCard*> cards_;
    TransformCard* recorded_;
};

}  // namespace feedscope
