#include "widgets/common/listing_view.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>

#include "widgets/common/navigator.h"
#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"

namespace feedscope {

class ListingModel : public QAbstractTableModel {
public:
    ListingModel(QObject* parent, SampleCards& cards) : QAbstractTableModel(parent), cards_(cards) {}

    const Listing& listing() const { return listing_; }
    Ink ground = Ink::Page;

    // Returns whether the columns have changed.
    bool present(const Listing& next) {
        const int before = rowCount({});
        const auto after = static_cast<int>(next.rows.size());
        if (next.columns != listing_.columns) {
            beginResetModel();
            listing_ = next;
            endResetModel();
            return true;
        }
        if (after > before) beginInsertRows({}, before, after - 1);
        if (after < before) beginRemoveRows({}, after, before - 1);
        listing_.rows.resize(after);
        if (after > before) endInsertRows();
        if (after < before) endRemoveRows();
        listing_ = next;
        if (after > 0) emit dataChanged(index(0, 0), index(after - 1, columnCount({}) - 1));
        return false;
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

constexpr int kTallRow = 44;
constexpr int kThumbnail = 36;

QRect inside(const QRect& cell, const Listing& listing, int column) {
    return cell.adjusted(column == 0 ? kPadding : 5, 0,
                         column + 1 == std::ssize(listing.columns) ? -kPadding : -5, 0);
}

void write(QPainter& painter, const QRect& area, const QString& text, Type type, Ink ink, bool is_number,
           Qt::TextElideMode elide = Qt::ElideRight) {
    painter.setFont(fontOf(type));
    painter.setPen(colour(ink));
    painter.drawText(area, Qt::AlignVCenter | (is_number ? Qt::AlignRight : Qt::AlignLeft),
                     painter.fontMetrics().elidedText(text.simplified(), elide, area.width()));
}

int heightOf(const ListingRow& row) {
    const bool has_note =
        std::any_of(row.cells.begin(), row.cells.end(), [](const Cell& cell) { return !cell.note.empty(); });
    return row.sample ? kTallRow : has_note ? 36 : ListingView::kRowHeight;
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
        write(*painter, inside(rect, listing, column), qt(listing.columns[column].title), Type::Caption,
              Ink::Secondary, listing.columns[column].is_number);
    }

private:
    const ListingModel& model_;
};

class RowPainter : public QStyledItemDelegate {
public:
    RowPainter(QTreeView* view, const ListingModel& model, const Navigator& navigator)
        : QStyledItemDelegate(view), view_(*view), model_(model), navigator_(navigator) {}

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex& index) const override {
        return {0, heightOf(model_.listing().rows[index.row()])};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const ListingRow& row = model_.listing().rows[index.row()];
        const Cell& cell = model_.cellAt(index);
        drawGround(*painter, option.rect, index);
        QRect area = inside(option.rect, model_.listing(), index.column());
        if (!cell.bar.empty()) {
            const int margin = area.height() > ListingView::kRowHeight ? 6 : 5;
            return drawBar(*painter, area.adjusted(0, margin, 0, -margin), cell.bar);
        }
        if (row.sample && index.column() == 0) {
            const QRect frame(area.left(), area.top() + (kTallRow - kThumbnail) / 2, kThumbnail, kThumbnail);
            const SampleCards::Card* card = model_.cardAt(index);
            painter->fillRect(frame, colour(Ink::Grid));
            if (card) drawPicture(*painter, frame, card->picture);
            area.setLeft(frame.right() + 9);
        }
        const bool is_number = model_.listing().columns[index.column()].is_number;
        if (const QString note = model_.noteAt(index); !note.isEmpty()) {
            const int middle = area.center().y();
            write(*painter, {area.left(), middle + 1, area.width(), 15}, note, Type::Caption, Ink::Secondary,
                  is_number, row.sample ? Qt::ElideLeft : Qt::ElideRight);
            area = {area.left(), middle - 15, area.width(), 16};
        }
        const QString text = qt(cell.text);
        const Type type = row.strong ? Type::Heading : Type::Body;
        if (cell.key) {
            const int left =
                is_number ? std::max(area.left(),
                                     area.right() - QFontMetrics(fontOf(type)).horizontalAdvance(text) - 15)
                          : area.left();
            drawKey(*painter, QPointF(left + 4.5, area.center().y() + 0.5), *cell.key);
            area.setLeft(left + 15);
        }
        write(*painter, area, text, type, cell.ink, is_number,
              text.contains('/') && !text.contains(' ') ? Qt::ElideLeft : Qt::ElideRight);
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
    header()->setMinimumSectionSize(16);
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
    const bool has_new_columns = model_->present(listing);
    bool has_titles = false;
    for (int column = 0; column < std::ssize(listing.columns); ++column) {
        const ListingColumn& spec = listing.columns[column];
        has_titles |= !spec.title.empty();
        if (!has_new_columns) continue;
        header()->setSectionResizeMode(column, spec.width > 0 ? QHeaderView::Fixed : QHeaderView::Stretch);
        if (spec.width > 0) header()->resizeSection(column, spec.width);
    }
    setHeaderHidden(!has_titles || listing.rows.empty());
    scheduleDelayedItemsLayout();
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
        height += heightOf(listing().rows[row]);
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
