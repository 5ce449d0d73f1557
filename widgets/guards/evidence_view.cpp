#include "widgets/guards/evidence_view.h"

#include <QComboBox>
#include <QHeaderView>
#include <QMouseEvent>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QToolButton>
#include <QToolTip>

#include "feedscope/base/units.h"
#include "widgets/common/icons.h"
#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"

namespace feedscope {

// One layer of the evidence, a line of its last axis to a row.
class EvidenceValues : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    const Evidence* evidence() const { return case_ && case_->evidence ? &*case_->evidence : nullptr; }

    void present(std::shared_ptr<const GuardCase> shown) {
        beginResetModel();
        case_ = std::move(shown);
        layer_ = 0;
        endResetModel();
    }
    void setLayer(int layer) {
        layer_ = std::max(layer, 0);
        if (rowCount({}) > 0) emit dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
    }

    QModelIndex indexOf(std::int64_t element) const {
        return index(static_cast<int>(element / columnCount({})),
                     static_cast<int>(element % columnCount({})));
    }
    std::optional<std::int64_t> elementAt(const QModelIndex& index) const {
        if (!index.isValid()) return std::nullopt;
        const std::int64_t element = index.row() * evidence()->columns() + index.column();
        return element < evidence()->count() ? std::optional(element) : std::nullopt;
    }

    int rowCount(const QModelIndex& parent) const override {
        if (parent.isValid() || !evidence()) return 0;
        return static_cast<int>(divide_up(evidence()->count(), evidence()->columns()));
    }
    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() || !evidence() ? 0 : static_cast<int>(evidence()->columns());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        const std::optional<std::int64_t> element = elementAt(index);
        if (!element) return {};
        if (role == Qt::DisplayRole) return qt(evidence()->text(layer_, *element));
        if (role == Qt::ToolTipRole) return plainTip(qt(evidence()->describe(*element)));
        if (role == Qt::BackgroundRole && evidence()->is_bad(*element)) return colour(Ink::Violation);
        return {};
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (role != Qt::DisplayRole || !evidence()) return {};
        return orientation == Qt::Horizontal ? QString::number(section) : qt(evidence()->line_label(section));
    }

private:
    std::shared_ptr<const GuardCase> case_;
    std::size_t layer_ = 0;
};

namespace {

constexpr int kCaptionHeight = 16;
constexpr int kGap = 8;
constexpr int kLineHeight = 19;
constexpr int kLonePictureWidth = 150;

void writeCell(QPainter& painter, const QRect& cell, const QString& text, const QColor& ink) {
    painter.setFont(fontOf(Type::Caption));
    painter.setPen(ink);
    painter.drawText(cell.adjusted(0, 0, -5, 0), Qt::AlignRight | Qt::AlignVCenter, text);
}

class ValuePainter : public QStyledItemDelegate {
public:
    explicit ValuePainter(QTableView* table) : QStyledItemDelegate(table), table_(*table) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const QVariant ground = index.data(Qt::BackgroundRole);
        painter->fillRect(option.rect, colour(Ink::Grid));
        painter->fillRect(option.rect.adjusted(0, 0, -1, -1),
                          ground.isValid() ? ground.value<QColor>() : colour(Ink::Page));
        writeCell(*painter, option.rect, index.data().toString(),
                  ground.isValid() ? textOn(Ink::Violation) : colour(Ink::Text));
        if (index != table_.currentIndex()) return;
        painter->setPen(colour(table_.hasFocus() ? Ink::Accent : Ink::Text));
        painter->drawRect(option.rect.adjusted(0, 0, -1, -1));
    }

private:
    const QTableView& table_;
};

class IndexHeader : public QHeaderView {
public:
    explicit IndexHeader(Qt::Orientation orientation) : QHeaderView(orientation) {
        setSectionResizeMode(Fixed);
        setMinimumSectionSize(kLineHeight);
        setDefaultSectionSize(kLineHeight);
    }

    QSize sizeHint() const override {
        const int width = QFontMetrics(fontOf(Type::Caption)).horizontalAdvance(labelOf(count() - 1));
        return {width + 14, kLineHeight};
    }

protected:
    void paintSection(QPainter* painter, const QRect& rect, int section) const override {
        painter->fillRect(rect, colour(Ink::Window));
        writeCell(*painter, rect, labelOf(section), colour(Ink::Secondary));
    }

private:
    QString labelOf(int section) const {
        return section < 0 ? QString() : model()->headerData(section, orientation()).toString();
    }
};

}  // namespace

EvidencePictures::EvidencePictures() {
    setMouseTracking(true);
    setMinimumHeight(48 + kCaptionHeight);
    offerAsPng(this);
}

void EvidencePictures::present(std::shared_ptr<const GuardCase> shown) {
    case_ = std::move(shown);
    pictures_.clear();
    for (const EvidencePicture& picture : case_->pictures) pictures_.push_back(imageOf(picture.bmp));
    update();
}

void EvidencePictures::setRing(std::optional<std::int64_t> element) {
    ring_ = element;
    update();
}

int EvidencePictures::slotWidth() const {
    return (width() + kGap) / static_cast<int>(pictures_.size());
}

QRect EvidencePictures::frameOf(int layer) const {
    const QSize room(slotWidth() - kGap, height() - kCaptionHeight);
    return {QPoint(layer * slotWidth(), 0),
            pictures_[layer].size().scaled(room, Qt::KeepAspectRatio).expandedTo({8, 8})};
}

QPoint EvidencePictures::pointOf(int layer, std::int64_t element) const {
    const QRect frame = frameOf(layer);
    const Evidence::Spot spot = case_->evidence ? case_->evidence->spot_of(element) : Evidence::Spot();
    return frame.topLeft() +
           QPoint(static_cast<int>(spot.x * frame.width()), static_cast<int>(spot.y * frame.height()));
}

std::optional<std::pair<int, std::int64_t>> EvidencePictures::layerAndElementAt(const QPoint& point) const {
    for (int layer = 0; layer < std::ssize(pictures_) && case_->evidence; ++layer) {
        const QRect frame = frameOf(layer);
        const QPointF within = point - frame.topLeft() + QPointF(0.5, 0.5);
        if (const auto element =
                case_->evidence->element_under({within.x() / frame.width(), within.y() / frame.height()}))
            return std::pair(layer, *element);
    }
    return std::nullopt;
}

void EvidencePictures::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.setFont(fontOf(Type::Caption));
    for (int layer = 0; layer < std::ssize(pictures_); ++layer) {
        const QRect frame = frameOf(layer);
        // Smoothing would fade a single red pixel.
        painter.drawImage(frame, pictures_[layer]);
        const EvidencePicture& picture = case_->pictures[layer];
        const bool is_answer = layer + 1 < std::ssize(pictures_);
        const QString caption = qt(is_answer ? picture.title : picture.title + " · " + picture.scale);
        painter.setPen(colour(Ink::Secondary));
        painter.drawText(frame.left(), frame.bottom() + kCaptionHeight - 3,
                         painter.fontMetrics().elidedText(caption, Qt::ElideRight, slotWidth() - kGap));
        if (!ring_) continue;
        const double radius = std::clamp(0.9 * frame.width() / pictures_[layer].width(), 7.0, 20.0);
        painter.save();
        painter.setClipRect(frame);
        painter.setRenderHint(QPainter::Antialiasing);
        for (const QPen& pen : {QPen(Qt::black, 3.5), QPen(Qt::white, 1.5)}) {
            painter.setPen(pen);
            painter.drawEllipse(pointOf(layer, *ring_) + QPointF(0.5, 0.5), radius, radius);
        }
        painter.restore();
    }
}

void EvidencePictures::mousePressEvent(QMouseEvent* event) {
    const auto found = layerAndElementAt(event->pos());
    if (event->button() != Qt::LeftButton || !found) return event->ignore();
    emit chosen(found->first, found->second);
}

void EvidencePictures::mouseMoveEvent(QMouseEvent* event) {
    const auto found = layerAndElementAt(event->pos());
    setCursor(found ? Qt::CrossCursor : Qt::ArrowCursor);
    QToolTip::showText(event->globalPosition().toPoint(),
                       found && case_->evidence ? plainTip(qt(case_->evidence->describe(found->second))) : "",
                       this);
}

EvidenceView::EvidenceView()
    : heading_(named("evidenceHeading", new HeadingLine)),
      pictures_(named("evidence", new EvidencePictures)),
      current_(named("evidenceElement", new TextLine(Type::Body, Ink::Text))),
      layer_(named("evidenceLayer", new QComboBox)),
      jumps_{makeJump("previousBad", -1), makeJump("nextBad", 1)},
      table_(named("evidenceValues", new QTableView)),
      values_(new EvidenceValues(this)),
      body_(new QBoxLayout(QBoxLayout::LeftToRight)) {
    table_->setHorizontalHeader(new IndexHeader(Qt::Horizontal));
    table_->setVerticalHeader(new IndexHeader(Qt::Vertical));
    table_->setModel(values_);
    table_->setItemDelegate(new ValuePainter(table_));
    table_->setAccessibleName(tr("The evidence's values"));
    table_->setFrameShape(QFrame::NoFrame);
    table_->setShowGrid(false);
    table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    table_->setCornerButtonEnabled(false);
    if (auto* corner = table_->findChild<QAbstractButton*>()) {
        corner->setLayout(new QHBoxLayout);
        corner->layout()->setContentsMargins(0, 0, 0, 0);
        corner->layout()->addWidget(new Patch(Ink::Window));
    }
    table_->setTabKeyNavigation(false);
    table_->setSelectionMode(QAbstractItemView::NoSelection);
    table_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    table_->setMinimumHeight(4 * kLineHeight);
    table_->viewport()->installEventFilter(this);
    layer_->setAccessibleName(tr("The values to show"));
    layer_->setSizeAdjustPolicy(QComboBox::AdjustToContents);

    auto* probe = new QHBoxLayout;
    probe->setSpacing(2);
    probe->addWidget(current_, 1);
    for (QToolButton* jump : jumps_) probe->addWidget(jump);
    auto* top = new QHBoxLayout;
    top->addWidget(heading_, 1);
    top->addWidget(layer_);
    body_->addWidget(pictures_, 1);
    body_->addWidget(table_, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(4);
    column->addLayout(top);
    column->addLayout(body_, 1);
    column->addLayout(probe);

    connect(layer_, &QComboBox::currentIndexChanged, this, [this](int layer) { values_->setLayer(layer); });
    connect(table_->selectionModel(), &QItemSelectionModel::currentChanged, this,
            &EvidenceView::describeCurrent);
    connect(pictures_, &EvidencePictures::chosen, this, [this](int layer, std::int64_t element) {
        layer_->setCurrentIndex(layer);
        goTo(element);
    });
}

QToolButton* EvidenceView::makeJump(const char* name, int direction) {
    auto* button = named(name, new QToolButton);
    const QKeySequence keys(direction > 0 ? tr("F8") : tr("Shift+F8"));
    button->setIcon(iconOf(direction > 0 ? Glyph::Forward : Glyph::Back));
    button->setAccessibleName(direction > 0 ? tr("The next bad element") : tr("The previous bad element"));
    button->setToolTip(QString("%1 (%2)").arg(button->accessibleName(), keys.toString()));
    button->setShortcut(keys);
    button->setAutoRaise(true);
    button->setFixedSize(20, 20);
    connect(button, &QToolButton::clicked, this, [this, direction] {
        goTo(
            values_->evidence()->next_bad(values_->elementAt(table_->currentIndex()).value_or(0), direction));
    });
    return button;
}

void EvidenceView::present(const std::shared_ptr<const GuardCase>& shown) {
    values_->present(shown);
    const Evidence& evidence = *values_->evidence();
    heading_->present({"Evidence", evidence.summary()});
    pictures_->present(shown);
    pictures_->setVisible(!shown->pictures.empty());
    // Three pictures need the whole width; one leaves the whole height to the values.
    body_->setDirection(evidence.is_pair() ? QBoxLayout::TopToBottom : QBoxLayout::LeftToRight);
    pictures_->setMinimumWidth(kLonePictureWidth);
    body_->setStretchFactor(pictures_, evidence.is_pair() ? 3 : 2);
    body_->setStretchFactor(table_, 3);

    layer_->clear();
    for (const std::string& layer : evidence.layers()) layer_->addItem(qt(layer));
    layer_->setVisible(evidence.is_pair());
    for (QToolButton* jump : jumps_) jump->setEnabled(evidence.bad_count() > 0);
    const Dtype dtype = evidence.type().dtype;
    table_->horizontalHeader()->setDefaultSectionSize(size_of(dtype) == 1 ? 36 : 72);
    current_->clear();
    goTo(evidence.culprit().value_or(0));
}

void EvidenceView::goTo(std::int64_t element) {
    table_->setCurrentIndex(values_->indexOf(element));
    table_->scrollTo(table_->currentIndex(), QAbstractItemView::PositionAtCenter);
}

void EvidenceView::describeCurrent() {
    const std::optional<std::int64_t> element = values_->elementAt(table_->currentIndex());
    current_->setText(element ? qt(values_->evidence()->describe(*element)) : QString());
    pictures_->setRing(element);
}

// The table gets its size only after it is filled.
bool EvidenceView::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::Resize) {
        QMetaObject::invokeMethod(
            this, [this] { table_->scrollTo(table_->currentIndex(), QAbstractItemView::PositionAtCenter); },
            Qt::QueuedConnection);
    }
    return QWidget::eventFilter(watched, event);
}

}  // namespace feedscope
