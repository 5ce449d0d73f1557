#include "widgets/data/sample_grid.h"

#include <QHelpEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include "feedscope/inspect/run_data.h"
#include "feedscope/pages/data/data_panels.h"
#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"
#include "widgets/views/sight_painter.h"

namespace feedscope {
namespace {

constexpr int kNarrowestTile = 88;
constexpr int kRowHeight = 106;
constexpr int kCaptionHeight = 16;
constexpr int kThumbnailSide = 160;
constexpr std::size_t kReadAtOnce = 6;
constexpr std::size_t kMostKept = 600;

}  // namespace

SampleGrid::SampleGrid() : query_([this](const std::string& message) { present(nullptr, 0, message); }) {
    setFrameShape(NoFrame);
    setAccessibleName(tr("Samples"));
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
}

void SampleGrid::present(std::shared_ptr<const RunData> data, std::int64_t samples,
                         const std::string& why_empty) {
    query_.cancel();
    data_ = std::move(data);
    samples_ = samples;
    why_empty_ = why_empty;
    tiles_.clear();
    narrowTo(std::nullopt);
}

void SampleGrid::narrowTo(std::optional<std::vector<std::int64_t>> samples) {
    narrowed_ = std::move(samples);
    verticalScrollBar()->setValue(0);
    arrange();
}

void SampleGrid::setFindings(std::shared_ptr<const DataPanels> panels,
                             std::vector<std::shared_ptr<const RunData>> splits) {
    query_.cancel();
    panels_ = std::move(panels);
    splits_ = std::move(splits);
    tiles_.clear();
    viewport()->update();
}

void SampleGrid::setSelected(std::optional<std::int64_t> sample) {
    if (std::exchange(selected_, sample) == sample) return;
    viewport()->update();
    const std::optional<std::int64_t> place = selectedPlace();
    if (!place) return;
    QScrollBar* rows = verticalScrollBar();
    const auto row = static_cast<int>(*place / columns());
    rows->setValue(std::clamp(rows->value(), row - rows->pageStep() + 1, row));
}

int SampleGrid::columns() const {
    return std::max(viewport()->width() / kNarrowestTile, 1);
}

void SampleGrid::arrange() {
    const int rows_in_view = std::max(viewport()->height() / kRowHeight, 1);
    verticalScrollBar()->setPageStep(rows_in_view);
    verticalScrollBar()->setMaximum(
        static_cast<int>(std::clamp<std::int64_t>(divide_up(count(), columns()) - rows_in_view, 0, INT_MAX)));
    viewport()->update();
}

QRect SampleGrid::tileRect(std::int64_t place) const {
    const int pitch = viewport()->width() / columns();
    return {static_cast<int>(place % columns()) * pitch,
            static_cast<int>(place / columns() - verticalScrollBar()->value()) * kRowHeight, pitch,
            kRowHeight};
}

const SampleGrid::Tile* SampleGrid::tileOf(std::int64_t sample) const {
    const auto found = tiles_.find(sample);
    return found == tiles_.end() ? nullptr : &found->second;
}

std::pair<std::int64_t, std::int64_t> SampleGrid::placesInView() const {
    const std::int64_t first = std::int64_t{verticalScrollBar()->value()} * columns();
    return {first, std::min(count(), first + divide_up(viewport()->height(), kRowHeight) * columns())};
}

std::optional<std::int64_t> SampleGrid::placeAt(const QPoint& point) const {
    for (auto [place, end] = placesInView(); place < end; ++place) {
        if (tileRect(place).contains(point)) return place;
    }
    return std::nullopt;
}

std::optional<std::int64_t> SampleGrid::selectedPlace() const {
    if (!selected_) return std::nullopt;
    if (chosen_place_ < count() && sampleAt(chosen_place_) == selected_) return chosen_place_;
    const std::int64_t place =
        narrowed_ ? std::find(narrowed_->begin(), narrowed_->end(), *selected_) - narrowed_->begin()
                  : *selected_;
    return place < count() ? std::optional(place) : std::nullopt;
}

void SampleGrid::readMissing() {
    std::vector<std::int64_t> missing;
    for (auto [place, end] = placesInView(); place < end && missing.size() < kReadAtOnce; ++place) {
        if (!tileOf(sampleAt(place))) missing.push_back(sampleAt(place));
    }
    if (missing.empty() || query_.busy()) return;
    query_.ask([this, missing, data = data_, panels = panels_, splits = splits_](const std::stop_token&) {
        std::map<std::int64_t, Tile> read;
        for (const std::int64_t sample : missing) {
            const Outsider* outsider = sample < 0 ? &panels->outsiders[-1 - sample] : nullptr;
            const std::int64_t number = outsider ? outsider->sample : sample;
            const SampleCard card =
                sample_card((outsider ? splits[outsider->split] : data).get(), {}, number, kThumbnailSide);
            read[sample] = {card.picture ? imageOf(*card.picture) : QImage(),
                            QString::number(number) + (card.label.empty() ? "" : " · " + qt(card.label)),
                            qt(card.origin + '\n' + (card.label.empty() ? "" : "Label " + card.label + '\n') +
                               (card.picture ? card.type : "unreadable"))};
        }
        return [this, read] {
            const auto [first, end] = placesInView();
            if (tiles_.size() > kMostKept + (end - first)) tiles_.clear();
            tiles_.insert(read.begin(), read.end());
            viewport()->update();
        };
    });
}

void SampleGrid::drawTile(QPainter& painter, std::int64_t place) const {
    const std::int64_t sample = sampleAt(place);
    const Tile* tile = tileOf(sample);
    const QRect cell = tileRect(place);
    const QRect frame = cell.adjusted(3, 3, -3, -kCaptionHeight - 3);
    if (sample == selected_) painter.fillRect(cell, colour(Ink::Accent, hasFocus() ? 0.5F : 0.3F));
    painter.fillRect(frame, colour(Ink::Grid));
    if (tile) drawPicture(painter, frame, tile->picture);
    if (panels_ && panels_->flags.contains(sample)) {
        const LegendEntry& flag = panels_->flags.at(sample);
        drawBadge(painter, frame, Qt::AlignTop | Qt::AlignLeft, qt(flag.label), flag.ink);
    } else if (tile && tile->picture.isNull()) {
        drawWhyEmpty(painter, frame, "unreadable");
    }
    const QString caption = tile ? tile->label : "";
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(colour(Ink::Text));
    painter.drawText(QRect(frame.left(), frame.bottom() + 1, frame.width(), kCaptionHeight), Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(caption, Qt::ElideRight, frame.width()));
}

void SampleGrid::paintEvent(QPaintEvent*) {
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), colour(Ink::Page));
    if (count() == 0)
        return drawWhyEmpty(painter, viewport()->rect(), narrowed_ ? "There is no such sample." : why_empty_);
    for (auto [place, end] = placesInView(); place < end; ++place) drawTile(painter, place);
    readMissing();
}

void SampleGrid::resizeEvent(QResizeEvent*) {
    arrange();
}

bool SampleGrid::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const std::optional<std::int64_t> place = placeAt(help->pos());
        const Tile* tile = place ? tileOf(sampleAt(*place)) : nullptr;
        QToolTip::showText(help->globalPos(), tile ? plainTip(tile->tip) : "", this);
        return true;
    }
    const auto* mouse = dynamic_cast<QMouseEvent*>(event);
    const auto place = mouse && mouse->button() == Qt::LeftButton ? placeAt(mouse->pos()) : std::nullopt;
    if (!place || sampleAt(*place) < 0) return QAbstractScrollArea::viewportEvent(event);
    if (event->type() == QEvent::MouseButtonPress) chosen_place_ = *place;
    if (event->type() == QEvent::MouseButtonPress) emit chosen(sampleAt(*place));
    if (event->type() == QEvent::MouseButtonDblClick) emit activated(sampleAt(*place));
    return true;
}

void SampleGrid::keyPressEvent(QKeyEvent* event) {
    const std::optional<std::int64_t> place = selectedPlace();
    const std::map<int, std::int64_t> moves{{Qt::Key_Left, -1},       {Qt::Key_Right, 1},
                                            {Qt::Key_Up, -columns()}, {Qt::Key_Down, columns()},
                                            {Qt::Key_Home, -count()}, {Qt::Key_End, count()}};
    if (count() > 0 && moves.contains(event->key())) {
        const std::int64_t move = moves.at(event->key());
        std::int64_t next = std::clamp<std::int64_t>(place.value_or(-1) + move, 0, count() - 1);
        // An outsider always follows its copy.
        if (sampleAt(next) < 0) next += move == 1 && next + 1 < count() ? 1 : -1;
        chosen_place_ = next;
        emit chosen(sampleAt(next));
    } else if (place && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)) {
        emit activated(sampleAt(*place));
    } else {
        QAbstractScrollArea::keyPressEvent(event);
    }
}

}  // namespace feedscope
