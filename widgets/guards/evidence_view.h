#pragma once
#include <QImage>
#include <QWidget>

#include "feedscope/pages/guards/guard_case.h"

class QBoxLayout;
class QComboBox;
class QTableView;
class QToolButton;

namespace feedscope {

class EvidenceValues;
class HeadingLine;
class TextLine;

// A case's pictures side by side, with a ring around one element.
class EvidencePictures : public QWidget {
    Q_OBJECT

public:
    EvidencePictures();

    void present(std::shared_ptr<const GuardCase> shown);
    void setRing(std::optional<std::int64_t> element);
    const std::vector<QImage>& pictures() const { return pictures_; }
    QPoint pointOf(int layer, std::int64_t element) const;

signals:
    void chosen(int layer, std::int64_t element);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    int slotWidth() const;
    QRect frameOf(int layer) const;
    std::optional<std::pair<int, std::int64_t>> layerAndElementAt(const QPoint& point) const;

    std::shared_ptr<const GuardCase> case_;
    std::vector<QImage> pictures_;
    std::optional<std::int64_t> ring_;
};

// A case's evidence as pictures and as a table of values, which point at the same element.
class EvidenceView : public QWidget {
    Q_OBJECT

public:
    EvidenceView();

    // It must have evidence.
    void present(const std::shared_ptr<const GuardCase>& shown);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QToolButton* makeJump(const char* name, int direction);
    void goTo(std::int64_t element);
    void describeCurrent();

    HeadingLine* heading_;
    EvidencePictures* pictures_;
    TextLine* current_;
    QComboBox* layer_;
    std::array<QToolButton*, 2> jumps_;
    QTableView* table_;
    EvidenceValues* values_;
    QBoxLayout* body_;
};

}  // namespace feedscope
