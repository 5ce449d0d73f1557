#include "widgets/views/look_painter.h"

#include <QPainter>
#include <QTextLayout>
#include <algorithm>

#include "widgets/common/theme.h"

namespace feedscope {
namespace {

constexpr int kLargestMask = 320;
constexpr int kSmallestNamedPicture = 64;
constexpr int kBoxNameHeight = 12;

// Returns whether all of the text has found room.
bool layTokensOut(QTextLayout& layout, std::span<const TokenRun> runs, int width, int lines) {
    QString text;
    QList<QTextLayout::FormatRange> formats;
    for (const TokenRun& run : runs) {
        const QString words = visibleText(run);
        formats.push_back(
            {static_cast<int>(text.size()), static_cast<int>(words.size()), formatOf(run.kind)});
        text += words;
    }
    QTextOption option;
    option.setWrapMode(lines > 1 ? QTextOption::WrapAtWordBoundaryOrAnywhere : QTextOption::WrapAnywhere);
    layout.setTextOption(option);
    layout.setText(text);
    layout.setFormats(formats);
    qsizetype placed = 0;
    layout.beginLayout();
    for (int number = 0; number < lines && placed < text.size(); ++number) {
        QTextLine line = layout.createLine();
        if (!line.isValid()) break;
        line.setLineWidth(width);
        line.setPosition(QPointF(0, number * kTokenLine + kTokenLine - 4 - line.ascent()));
        placed = line.textStart() + line.textLength();
    }
    layout.endLayout();
    return placed == text.size();
}

void drawMask(QPainter& painter, const QRect& picture, const Overlays& overlays) {
    constexpr QRgb kHalfClear = 0x80000000;
    QImage tints(picture.size().boundedTo({kLargestMask, kLargestMask}), QImage::Format_ARGB32);
    for (int y = 0; y < tints.height(); ++y) {
        for (int x = 0; x < tints.width(); ++x) {
            const std::int64_t label =
                overlays.mask_at((x + 0.5) / tints.width(), (y + 0.5) / tints.height());
            const std::optional<std::uint32_t> tint = mask_colour(label, x, y);
            tints.setPixel(x, y, tint ? kHalfClear | *tint : 0);
        }
    }
    painter.drawImage(picture, tints);
}

// The same for a name in every picture and every run.
QColor boxColour(const std::string& name) {
    std::int64_t sum = 1;
    for (const unsigned char c : name) sum += c;
    return QColor::fromRgb(kPalette[tint_of(sum)].dark);
}

}  // namespace

QTextCharFormat formatOf(TokenRun::Kind kind) {
    using Kind = TokenRun::Kind;
    QTextCharFormat format;
    format.setForeground(colour(kind == Kind::Context || kind == Kind::Padding ? Ink::Secondary : Ink::Text));
    if (kind == Kind::Target || kind == Kind::Padding)
        format.setBackground(colour(legend_of(kind).ink, 0.2F));
    format.setFontItalic(kind == Kind::Padding);
    return format;
}

QString visibleText(const TokenRun& run) {
    constexpr char16_t kControlPictures = 0x2400;
    QString text = qt(run.text);
    for (QChar& c : text) {
        if (c == '\n' || c == QChar::LineSeparator || c == QChar::ParagraphSeparator) {
            c = u'↵';
        } else if (c == '\t') {
            c = u'→';
        } else if (c.unicode() < ' ') {
            c = QChar(kControlPictures + c.unicode());
        }
    }
    return text;
}

void drawTokens(QPainter& painter, const QRect& area, std::span<const TokenRun> runs) {
    constexpr int kNarrowCharacter = 4;
    constexpr int kMostTries = 10;
    const QRect room = area.adjusted(3, 0, -3, 0);
    const int lines = std::max(room.height() / kTokenLine, 1);
    if (room.isEmpty()) return;
    QTextLayout layout({}, fontOf(Type::Body));
    int bytes = lines * room.width() / kNarrowCharacter;
    bool fits = false;
    for (int tries = 0; tries < kMostTries && !fits; ++tries, bytes = bytes * 7 / 8) {
        const std::vector<TokenRun> shown = abridged(runs, bytes);
        fits = layTokensOut(layout, shown, room.width(), lines) && shown.size() == runs.size();
    }
    // Where shortening each run does not help, the start is shown as it is.
    if (!fits) layTokensOut(layout, abridged(runs, lines * room.width()), room.width() - 12, lines);
    const QPoint corner = room.topLeft() + QPoint(0, room.height() % kTokenLine / 2);
    painter.save();
    painter.setClipRect(area, Qt::IntersectClip);
    layout.draw(&painter, corner);
    painter.setPen(colour(Ink::Secondary));
    if (!fits) painter.drawText(room, Qt::AlignRight | Qt::AlignBottom, "…");
    painter.restore();
}

void drawWave(QPainter& painter, const QRect& area, std::span<const FiniteRange> wave) {
    double peak = std::numeric_limits<double>::min();
    bool is_signed = false;
    for (const auto [low, high] : wave) {
        peak = std::max({peak, std::abs(low), std::abs(high)});
        is_signed |= low < 0 || high < 0;
    }
    const double reach = (area.height() - 4) / (is_signed ? 2.0 : 1.0);
    const double zero = area.top() + 2 + reach;
    painter.fillRect(QRectF(area.left(), zero, area.width(), 1), colour(Ink::Rule));
    const std::ptrdiff_t count = std::ssize(wave);
    const QColor ink = colour(Ink::Accent);
    for (int x = 0; x < area.width(); ++x) {
        const std::ptrdiff_t first = x * count / area.width();
        FiniteRange column = wave[first];
        for (std::ptrdiff_t i = first + 1; i < (x + 1) * count / area.width(); ++i)
            column = {std::min(column.least, wave[i].least), std::max(column.greatest, wave[i].greatest)};
        const int top = qRound(zero - column.greatest / peak * reach);
        const int bottom = qRound(zero - column.least / peak * reach);
        painter.fillRect(area.left() + x, top, 1, std::max(bottom - top, 1), ink);
    }
}

void drawOverlays(QPainter& painter, const QRect& picture, const Overlays& overlays) {
    const auto place = [&](double x, double y) {
        return QPoint(picture.left() + qRound(x * (picture.width() - 1)),
                      picture.top() + qRound(y * (picture.height() - 1)));
    };
    painter.save();
    painter.setClipRect(picture, Qt::IntersectClip);
    if (!overlays.mask.empty()) drawMask(painter, picture, overlays);
    painter.setFont(fontOf(Type::Axis));
    for (const Overlays::Box& box : overlays.boxes) {
        const QRect frame(place(box.left, box.top), place(box.right, box.bottom));
        painter.setPen(QPen(boxColour(box.name), 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(frame);
        if (box.name.empty() || picture.width() < kSmallestNamedPicture) continue;
        const QString name =
            painter.fontMetrics().elidedText(qt(box.name), Qt::ElideRight, picture.width() - 4);
        const int width = painter.fontMetrics().horizontalAdvance(name) + 4;
        const QRect tag(std::min(frame.left() - 1, picture.right() + 1 - width),
                        std::max(frame.top() - kBoxNameHeight, picture.top()), width, kBoxNameHeight);
        painter.fillRect(tag, boxColour(box.name));
        painter.setPen(Qt::black);
        painter.drawText(tag, Qt::AlignCenter, name);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::black);
    painter.setBrush(QColor::fromRgb(kPalette[Ink::Collate].dark));
    for (const auto [x, y] : overlays.points)
        painter.drawEllipse(QPointF(place(x, y)) + QPointF(0.5, 0.5), 3, 3);
    painter.restore();
}

}  // namespace feedscope
