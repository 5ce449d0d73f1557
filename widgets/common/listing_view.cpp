#include "widgets/common/listing_view.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>

#include "widgets/common/listing_layout.h"
#include "widgets/common/navigator.h"
#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"

namespace feedscope {

class ListingModel : public QAbstractTableModel {
public:
    ListingModel(QObject* parent, SampleCards& cards) : QAbstractTableModel(parent), cards_(cards) {}

    const Listing& listing() const { return listing_; }
    Ink ground = Ink::Page;
    ListingLayout layout;

    void present(const Listing& next) {
        const int before = rowCount({});
        const auto after = static_cast<int>(next.rows.size());
        if (next.columns != listing_.columns) {
            beginResetModel();
            listing_ = next;
            endResetModel();
            return;
        }
        if (after > before) beginInsertRows({}, before, after - 1);
        if (after < before) beginRemoveRows({}, after, before - 1);
        listing_.rows.resize(after);
        if (after > before) endInsertRows();
        if (after < before) endRemoveRows();
        listing_ = next;
        if (after > 0) emit dataChanged(index(0, 0), index(after - 1, columnCount({}) - 1));
    }

    const Cell& cellAt(const QModelIndex& index) const {
        static const Cell blank;
        const std::vector<Cell>& cells = listing_.rows[index.row()].cells;
        return index.column() < std::ssize(cells) ? cells[index.column()] : blank;
    }
    const SampleCards::Card* cardAt(const QModelIndex& index) const {
        const auto& sample = listing_.rows[index.row()].sample;
        return sample && index.column() == 0 ? cards_.find(*sample) : nullptr;
    }
    QString noteAt(const QModelIndex& index) const {
        const SampleCards::Card* card = cardAt(index);
        return card && !card->origin.isEmpty() ? card->origin : qt(cellAt(index).note);
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(listing_.rows.size());
    }
    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(listing_.columns.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole)) return {};
        const Cell& cell = cellAt(index);
        if (role == Qt::DisplayRole) return qt(cell.text);
        QStringList lines{qt(cell.text), noteAt(index)};
        for (const Stretch& stretch : cell.bar) lines << qt(stretch.label);
        lines.removeAll("");
        return plainTip(lines.join('\n'));
    }

    QVariant headerData(int column, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || role != Qt::DisplayRole || column >= columnCount({})) return {};
        return qt(listing_.columns[column].title);
    }

private:
    SampleCards& cards_;
    Listing listing_;
};

namespace {

// Returns where the next line begins.
int write(QPainter& painter, QRect line, const QStringList& texts, Type type, Ink ink, bool is_number) {
    painter.setFont(fontOf(type));
    painter.setPen(colour(ink));
    for (const QString& text : texts) {
        painter.drawText(
            line, Qt::AlignVCenter | Qt::TextDontClip | (is_number ? Qt::AlignRight : Qt::AlignLeft), text);
        line.translate(0, line.height());
    }
    return line.top();
}

class FlatHeader : public QHeaderView {
public:
    explicit FlatHeader(const ListingModel& model) : QHeaderView(Qt::Horizontal), model_(model) {}

    QSize sizeHint() const override { return {length(), ListingView::kRowHeight}; }

protected:
    void paintSection(QPainter* painter, const QRect& rect, int column) const override {
        const Listing& listing = model_.listing();
        painter->fillRect(rect, colour(model_.ground));
        painter->fillRect(rect, colour(Ink::Window, 0.6F));
        painter->setPen(colour(Ink::Grid));
        painter->drawLine(rect.bottomLeft(), rect.bottomRight());
        const QRect area = rect - ListingLayout::marginsOf(listing, column);
        write(*painter, area,
              {QFontMetrics(fontOf(Type::Caption))
                   .elidedText(qt(listing.columns[column].title), Qt::ElideRight, area.width() + 1)},
              Type::Caption, Ink::Secondary, listing.columns[column].is_number);
    }

private:
    const ListingModel& model_;
};

class RowPainter : public QStyledItemDelegate {
public:
    RowPainter(QTreeView* view, const ListingModel& model, const Navigator& navigator)
        : QStyledItemDelegate(view), view_(*view), model_(model), navigator_(navigator) {}

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex& index) const override {
        return {0, model_.layout.heightOf(index.row())};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const ListingRow& row = model_.listing().rows[index.row()];
        const Cell& cell = model_.cellAt(index);
        drawGround(*painter, option.rect, index);
        QRect area = option.rect - ListingLayout::marginsOf(model_.listing(), index.column());
        if (!cell.bar.empty()) {
            const int margin = area.height() > ListingView::kRowHeight ? 6 : 5;
            return drawBar(*painter, area.adjusted(0, margin, 0, -margin), cell.bar);
        }
        if (row.sample && index.column() == 0) {
            constexpr int kSide = ListingLayout::kThumbnail;
            const QRect frame(area.left(), area.top() + (area.height() - kSide) / 2, kSide, kSide);
            const SampleCards::Card* card = model_.cardAt(index);
            painter->fillRect(frame, colour(Ink::Grid));
            if (card) drawPicture(*painter, frame, card->picture);
            area.setLeft(area.left() + ListingLayout::kThumbnailRoom);
        }
        if (cell.key) area.setLeft(area.left() + ListingLayout::kKeyRoom);
        const bool is_number = model_.listing().columns[index.column()].is_number;
        const Type type = ListingLayout::typeOf(row);
        const QStringList texts = ListingLayout::linesOf(qt(cell.text), type, area.width());
        const QString note = model_.noteAt(index);
        // A sample's origin comes after the row has its height.
        const QStringList notes =
            row.sample && index.column() == 0 && !note.isEmpty()
                ? QStringList(QFontMetrics(fontOf(Type::Caption))
                                  .elidedText(note.simplified(), Qt::ElideLeft, area.width()))
                : ListingLayout::linesOf(note, Type::Caption, area.width());

        constexpr int kPitch = ListingLayout::kLinePitch;
        const int lines = std::max(static_cast<int>(texts.size() + notes.size()), 1);
        QRect line(area.left(),
                   row.sample || !notes.isEmpty() ? area.top() + (area.height() - lines * kPitch + 1) / 2
                                                  : area.top() + 3,
                   area.width(), kPitch);
        if (cell.key) {
            const int left = is_number
                                 ? area.right() - QFontMetrics(fontOf(type)).horizontalAdvance(texts.value(0))
                                 : area.left();
            drawKey(*painter, QPointF(left - ListingLayout::kKeyRoom + 4.5, line.center().y() - 0.5),
                    *cell.key);
        }
        line.moveTop(write(*painter, line, texts, type, cell.ink, is_number));
        write(*painter, line, notes, Type::Caption, Ink::Secondary, is_number);
    }

private:
    void drawGround(QPainter& painter, const QRect& cell, const QModelIndex& index) const {
        const ListingRow& row = model_.listing().rows[index.row()];
        const auto& link = row.link;
        if (row.is_current || (link && link->selection == navigator_.selection() &&
                               link->page.value_or(navigator_.page()) == navigator_.page())) {
            painter.fillRect(cell, colour(Ink::Selection));
        }
        if (view_.hasFocus() && view_.currentIndex().row() == index.row())
            painter.fillRect(cell, colour(Ink::Accent, 0.12F));
        if (view_.isHeaderHidden()) return;
        painter.setPen(colour(Ink::Grid));
        painter.drawLine(cell.bottomLeft(), cell.bottomRight());
    }

    const QTreeView& view_;
    const ListingModel& model_;
    const Navigator& navigator_;
};

}  // namespace

void drawBar(QPainter& painter, const QRect& area, const std::vector<Stretch>& stretches) {
    painter.setFont(fontOf(Type::Caption));
    for (const Stretch& stretch : stretches) {
        const int left = area.left() + qRound(stretch.from * area.width());
        const int width = area.left() + qRound(stretch.to * area.width()) - left;
        const QRect part(left, area.top(), width > 2 && stretch.to < 1 ? width - 1 : std::max(width, 1),
                         area.height());
        painter.fillRect(part, colour(stretch.ink));
        const QString label = qt(stretch.label);
        if (area.height() < 14 || painter.fontMetrics().horizontalAdvance(label) + 6 > width) continue;
        painter.setPen(textOn(stretch.ink));
        painter.drawText(part, Qt::AlignCenter, label);
    }
}

ListingView::ListingView(Navigator& navigator, SampleCards& cards)
    : navigator_(navigator), model_(new ListingModel(this, cards)) {
    setHeader(new FlatHeader(*model_));
    setModel(model_);
    setItemDelegate(new RowPainter(this, *model_, navigator));
    setFrameShape(NoFrame);
    setRootIsDecorated(false);
    setSelectionMode(NoSelection);
    setVerticalScrollMode(ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMouseTracking(true);
    setHeaderHidden(true);
    header()->setStretchLastSection(false);
    header()->setMinimumSectionSize(0);
    header()->setSectionResizeMode(QHeaderView::Fixed);
    connect(this, &QTreeView::clicked, this, &ListingView::follow);
    connect(&navigator, &Navigator::moved, viewport(), qOverload<>(&QWidget::update));
    connect(&cards, &SampleCards::arrived, viewport(), qOverload<>(&QWidget::update));
}

void ListingView::present(const Listing& listing) {
    if (listing == model_->listing()) return;
    setAccessibleName(qt(listing.heading.title));
    const bool has_links = std::any_of(listing.rows.begin(), listing.rows.end(),
                                       [this](const ListingRow& row) { return is_choosable_ || row.link; });
    setFocusPolicy(has_links ? Qt::StrongFocus : Qt::NoFocus);
    model_->present(listing);
    model_->layout.measure(listing);
    setHeaderHidden(
        listing.rows.empty() ||
        std::ranges::all_of(listing.columns, [](const ListingColumn& each) { return each.title.empty(); }));
    fit();
}

void ListingView::showRows(int fewest, int most) {
    const std::optional rows = std::pair(fewest, most);
    if (std::exchange(rows_shown_, rows) != rows) fit();
}

void ListingView::resizeEvent(QResizeEvent* event) {
    QTreeView::resizeEvent(event);
    if (event->size().width() != event->oldSize().width()) fit();
}

void ListingView::fit() {
    model_->layout.fit(listing(), viewport()->width());
    for (int column = 0; column < std::ssize(listing().columns); ++column)
        header()->resizeSection(column, model_->layout.widthOf(column));
    scheduleDelayedItemsLayout();
    if (!rows_shown_) return;
    const int for_reason = listing().rows.empty() && !listing().why_empty.empty() ? 2 * kRowHeight : 0;
    setMinimumHeight(heightFor(rows_shown_->first) + for_reason);
    setMaximumHeight(heightFor(rows_shown_->second) + for_reason);
}

const Listing& ListingView::listing() const {
    return model_->listing();
}

void ListingView::setGround(Ink ground) {
    model_->ground = ground;
}

int ListingView::heightFor(int rows) const {
    int height = isHeaderHidden() ? 0 : kRowHeight;
    for (int row = 0; row < std::min(rows, model_->rowCount({})); ++row)
        height += model_->layout.heightOf(row);
    return height;
}

void ListingView::follow(const QModelIndex& index) {
    if (!index.isValid()) return;
    if (is_choosable_) return emit rowChosen(index.row());
    // A copy, since following it may replace the rows.
    if (const std::optional<Link> link = listing().rows[index.row()].link) navigator_.go(*link);
}

void ListingView::paintEvent(QPaintEvent* event) {
    {
        QPainter painter(viewport());
        painter.fillRect(viewport()->rect(), colour(model_->ground));
        if (listing().rows.empty())
            drawWhyEmpty(painter, viewport()->rect().adjusted(kPadding, 0, -kPadding, 0),
                         listing().why_empty);
    }
    QTreeView::paintEvent(event);
}

void ListingView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return follow(currentIndex());
    QTreeView::keyPressEvent(event);
    viewport()->update();
}

void ListingView::mouseMoveEvent(QMouseEvent* event) {
    const QModelIndex index = indexAt(event->pos());
    const bool leads = index.isValid() && (is_choosable_ || listing().rows[index.row()].link);
    viewport()->setCursor(leads ? Qt::PointingHandCursor : Qt::ArrowCursor);
    QTreeView::mouseMoveEvent(event);
}

}  // namespace feedscope
