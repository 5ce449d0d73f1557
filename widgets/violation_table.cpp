#include "widgets/violation_table.h"

#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

#include "widgets/theme.h"

namespace feedscope {
namespace {

constexpr int kRowHeight = 20;
constexpr int kFewestRowsShown = 2;
constexpr int kMostRowsShown = 3;

Qt::Alignment alignmentOf(int column) {
    const bool is_number = column == ViolationTable::Step || column == ViolationTable::Time;
    return Qt::AlignVCenter | (is_number ? Qt::AlignRight : Qt::AlignLeft);
}

void drawCell(QPainter& painter, const QRect& cell, int column, const QString& text, Type type, Ink ink) {
    const QRect inside = cell.adjusted(column == ViolationTable::Guard ? kPadding + 16 : 10, 0, -10, 0);
    painter.setPen(colour(Ink::Grid));
    painter.drawLine(cell.bottomLeft(), cell.bottomRight());
    painter.setFont(fontOf(type));
    painter.setPen(colour(ink));
    const auto elide = column == ViolationTable::Origin ? Qt::ElideLeft : Qt::ElideRight;
    painter.drawText(inside, static_cast<int>(alignmentOf(column)),
                     painter.fontMetrics().elidedText(text.simplified(), elide, inside.width()));
}

class FlatHeader : public QHeaderView {
public:
    FlatHeader() : QHeaderView(Qt::Horizontal) {}

    QSize sizeHint() const override { return {length(), kRowHeight}; }

protected:
    void paintSection(QPainter* painter, const QRect& rect, int column) const override {
        painter->fillRect(rect, colour(Ink::Page));
        painter->fillRect(rect, colour(Ink::Window, 0.6F));
        drawCell(*painter, rect, column, model()->headerData(column, Qt::Horizontal).toString(),
                 Type::Caption, Ink::Secondary);
    }
};

class RowPainter : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex&) const override { return {0, kRowHeight}; }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const int column = index.column();
        const bool is_quiet = column == ViolationTable::Time || column == ViolationTable::Origin;
        painter->fillRect(option.rect,
                          colour(option.state & QStyle::State_Selected ? Ink::Selection : Ink::Page));
        drawCell(*painter, option.rect, column, index.data().toString(), Type::Body,
                 is_quiet ? Ink::Secondary : Ink::Text);
        if (column == ViolationTable::Guard) {
            drawKey(*painter, QPointF(option.rect.x() + kPadding + 5, option.rect.center().y() + 1),
                    Ink::Violation);
        }
    }
};

}  // namespace

class ViolationModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    // Rows of the same run come in at the top, so that a selected one stays selected.
    void present(const ViolationPanel& panel) {
        const std::vector<ViolationRow>& latest = panel.latest;
        if (latest == rows_) return;
        const std::int64_t added = panel.count - std::exchange(count_, panel.count);
        const std::int64_t kept = std::ssize(latest) - added;
        if (added <= 0 || kept <= 0 || kept > std::ssize(rows_) ||
            !std::equal(latest.begin() + added, latest.end(), rows_.begin())) {
            beginResetModel();
            rows_ = latest;
            return endResetModel();
        }
        if (kept < std::ssize(rows_)) {
            beginRemoveRows({}, static_cast<int>(kept), rowCount({}) - 1);
            rows_.resize(kept);
            endRemoveRows();
        }
        beginInsertRows({}, 0, static_cast<int>(added) - 1);
        rows_ = latest;
        endInsertRows();
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }
    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : ViolationTable::ColumnCount;
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole)) return {};
        const ViolationRow& row = rows_[index.row()];
        const QString text =
            qt(*std::array{&row.guard, &row.step, &row.time, &row.finding, &row.origin}[index.column()]);
        return role == Qt::ToolTipRole ? plainTip(text) : text;
    }

    QVariant headerData(int column, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
        return QStringList{"Guard", "Step", "Time", "Finding", "Origin"}.value(column);
    }

private:
    std::vector<ViolationRow> rows_;
    std::int64_t count_ = 0;
};

ViolationTable::ViolationTable() : model_(new ViolationModel(this)) {
    setHeader(new FlatHeader);
    setModel(model_);
    setItemDelegate(new RowPainter(this));
    setAccessibleName(tr("Latest violations"));
    setFrameShape(NoFrame);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    header()->setStretchLastSection(false);
    for (int column = 0; const int width : {104, 80, 68, 0, 320}) header()->resizeSection(column++, width);
    header()->setSectionResizeMode(Finding, QHeaderView::Stretch);
}

void ViolationTable::present(const ViolationPanel& panel) {
    model_->present(panel);
    setMinimumHeight((1 + std::min(model_->rowCount({}), kFewestRowsShown)) * kRowHeight);
    setMaximumHeight((1 + std::min(model_->rowCount({}), kMostRowsShown)) * kRowHeight);
    setVisible(!panel.latest.empty());
}

}  // namespace feedscope
