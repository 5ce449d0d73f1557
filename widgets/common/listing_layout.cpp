#include "widgets/common/listing_layout.h"

#include <QFontMetrics>
#include <algorithm>
#include <numeric>

#include "widgets/common/parts.h"

namespace feedscope {
namespace {

constexpr int kMostCellLines = 6;
// A longer word is a name from the user's data, and may be broken.
constexpr int kWidestWord = 150;
constexpr int kLeastForPath = 100;
constexpr int kLeastForBar = 40;

bool isPath(const QString& text) {
    constexpr int kLongestUnit = 12;  // "samples/s"
    return text.size() > kLongestUnit && text.contains('/') && (text.startsWith('/') || !text.contains(' '));
}

// What a cell has beside its text.
int roomAround(const Listing& listing, const ListingRow& row, int column) {
    const QMargins margins = ListingLayout::marginsOf(listing, column);
    return margins.left() + margins.right() + (row.cells[column].key ? ListingLayout::kKeyRoom : 0) +
           (row.sample && column == 0 ? ListingLayout::kThumbnailRoom : 0);
}

}  // namespace

QMargins ListingLayout::marginsOf(const Listing& listing, int column) {
    return {column == 0 ? kPadding : 5, 0, column + 1 == std::ssize(listing.columns) ? kPadding : 5, 0};
}

QStringList ListingLayout::linesOf(const QString& text, Type type, int width) {
    if (text.isEmpty()) return {};
    const QFontMetrics metrics(fontOf(type));
    const QString line = text.simplified();
    if (metrics.horizontalAdvance(line) <= width) return {line};
    if (isPath(line)) return {metrics.elidedText(line, Qt::ElideLeft, width)};
    return wrappedLines(line, fontOf(type), width, kMostCellLines);
}

void ListingLayout::measure(const Listing& listing) {
    const auto columns = static_cast<int>(listing.columns.size());
    const QFontMetrics body(fontOf(Type::Body));
    const QFontMetrics strong(fontOf(Type::Heading));
    const QFontMetrics small(fontOf(Type::Caption));
    needs_.assign(columns, {});
    cell_widths_.assign(listing.rows.size() * columns, 0);
    for (int column = 0; column < columns; ++column) {
        const QMargins margins = marginsOf(listing, column);
        const int title =
            small.horizontalAdvance(qt(listing.columns[column].title)) + margins.left() + margins.right();
        Need& need = needs_[column] = {title, title};
        const auto take = [&](const std::string& words, const QFontMetrics& metrics, int around) {
            const QString text = qt(words).simplified();
            if (isPath(text)) {
                need.least = std::max(need.least, kLeastForPath + around);
                return 0;
            }
            const int whole = metrics.horizontalAdvance(text) + around;
            need.whole = std::max(need.whole, whole);
            if (whole <= need.least) return whole;
            for (const QString& word :
                 listing.columns[column].is_number ? QStringList(text) : text.split(' '))
                need.least =
                    std::max(need.least, std::min(metrics.horizontalAdvance(word), kWidestWord) + around);
            return whole;
        };
        for (std::size_t index = 0; index < listing.rows.size(); ++index) {
            const ListingRow& row = listing.rows[index];
            if (column >= std::ssize(row.cells)) continue;
            const int around = roomAround(listing, row, column);
            const Cell& cell = row.cells[column];
            if (!cell.bar.empty()) need.least = std::max(need.least, kLeastForBar + around);
            cell_widths_[index * columns + column] =
                std::max(take(cell.text, row.strong ? strong : body, around), take(cell.note, small, around));
        }
        need.whole = std::max(need.whole, need.least);
    }
}

void ListingLayout::shareOut(const Listing& listing, int width) {
    const std::size_t columns = listing.columns.size();
    widths_.assign(columns, 0);
    for (std::size_t column = 0; column < columns; ++column) widths_[column] = needs_[column].least;
    int spare = width - std::reduce(widths_.begin(), widths_.end());
    // Widens each column towards its goal, the narrowest first, while there is room.
    const auto grow = [&](const auto& goal_of) {
        for (; spare > 0; --spare) {
            int* narrowest = nullptr;
            for (std::size_t column = 0; column < columns; ++column) {
                if (widths_[column] < goal_of(listing.columns[column].width, needs_[column].whole) &&
                    (narrowest == nullptr || widths_[column] < *narrowest))
                    narrowest = &widths_[column];
            }
            if (narrowest == nullptr) return;
            ++*narrowest;
        }
    };
    grow([](int /*wished*/, int whole) { return whole; });
    grow([](int wished, int /*whole*/) { return wished; });
    grow([width](int wished, int /*whole*/) { return wished == 0 ? width : 0; });
    for (; spare < 0 && columns > 0; ++spare) --*std::ranges::max_element(widths_);
}

void ListingLayout::fit(const Listing& listing, int width) {
    shareOut(listing, width);
    const auto columns = static_cast<int>(listing.columns.size());
    heights_.clear();
    for (const ListingRow& row : listing.rows) {
        qsizetype lines = 1;
        for (int column = 0; column < std::min<int>(columns, row.cells.size()); ++column) {
            const Cell& cell = row.cells[column];
            const int room = widths_[column] - roomAround(listing, row, column);
            const bool wraps = cell_widths_[heights_.size() * columns + column] > widths_[column];
            lines = std::max(lines, wraps ? linesOf(qt(cell.text), typeOf(row), room).size() +
                                                linesOf(qt(cell.note), Type::Caption, room).size()
                                    : cell.note.empty() ? 1
                                                        : 2);
        }
        heights_.push_back(std::max(kRowHeight + kLinePitch * (static_cast<int>(lines) - 1),
                                    row.sample ? kThumbnailRoom : 0));
    }
}

}  // namespace feedscope
