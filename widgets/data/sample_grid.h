#pragma once
#include <QAbstractScrollArea>
#include <map>
#include <memory>
#include <optional>

#include "widgets/common/query.h"

namespace feedscope {

class RunData;
struct DataPanels;

// Thumbnails of samples as they are stored. It reads only those in view, so there may be millions.
class SampleGrid : public QAbstractScrollArea {
    Q_OBJECT

public:
    struct Tile {
        QImage picture;
        QString label;  // under it
        QString tip;
    };

    SampleGrid();

    // All of them, or with no samples the reason.
    void present(std::shared_ptr<const RunData> data, std::int64_t samples, const std::string& why_empty);
    void narrowTo(std::optional<std::vector<std::int64_t>> samples);
    // The panels' outsiders are read from `splits`. They are shown, but cannot be chosen.
    void setFindings(std::shared_ptr<const DataPanels> panels,
                     std::vector<std::shared_ptr<const RunData>> splits);
    // Scrolls to it.
    void setSelected(std::optional<std::int64_t> sample);

    std::int64_t count() const { return narrowed_ ? std::ssize(*narrowed_) : samples_; }
    std::int64_t sampleAt(std::int64_t place) const { return narrowed_ ? (*narrowed_)[place] : place; }
    QRect tileRect(std::int64_t place) const;
    // Null until it has been read.
    const Tile* tileOf(std::int64_t sample) const;

signals:
    void chosen(std::int64_t sample);
    void activated(std::int64_t sample);

protected:
    bool viewportEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    int columns() const;
    std::pair<std::int64_t, std::int64_t> placesInView() const;
    std::optional<std::int64_t> placeAt(const QPoint& point) const;
    std::optional<std::int64_t> selectedPlace() const;
    void arrange();
    void readMissing();
    void drawTile(QPainter& painter, std::int64_t place) const;

    std::shared_ptr<const RunData> data_;
    std::shared_ptr<const DataPanels> panels_;
    std::vector<std::shared_ptr<const RunData>> splits_;
    std::int64_t samples_ = 0;
    std::string why_empty_;
    std::optional<std::vector<std::int64_t>> narrowed_;
    std::optional<std::int64_t> selected_;
    std::int64_t chosen_place_ = 0;  // a sample with several copies is shown beside each
    std::map<std::int64_t, Tile> tiles_;
    Query query_;
};

}  // namespace feedscope
