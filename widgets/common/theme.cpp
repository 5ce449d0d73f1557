#include "widgets/common/theme.h"

#include <QApplication>
#include <QDir>
#include <QPainter>
#include <QToolTip>

namespace feedscope {
namespace {

QColor colourIn(bool dark, Ink ink) {
    return QColor::fromRgb(dark ? kPalette[ink].dark : kPalette[ink].light);
}

QPalette paletteOf(bool dark) {
    const auto of = [&](Ink ink) { return colourIn(dark, ink); };
    QPalette palette(of(Ink::Window).lighter(dark ? 125 : 100), of(Ink::Window));
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, of(Ink::Text));
        palette.setColor(QPalette::Disabled, role, of(Ink::Compute).darker(dark ? 85 : 115));
    }
    palette.setColor(QPalette::Base, of(Ink::Page));
    palette.setColor(QPalette::AlternateBase, of(Ink::Grid));
    palette.setColor(QPalette::ToolTipBase, of(Ink::Window));
    palette.setColor(QPalette::PlaceholderText, of(Ink::Secondary));
    palette.setColor(QPalette::Highlight, of(Ink::Accent));
    palette.setColor(QPalette::HighlightedText, of(Ink::Page));
    palette.setColor(QPalette::Link, of(Ink::Accent));
    return palette;
}

}  // namespace

QColor colour(Ink ink) {
    const QPalette palette = QApplication::palette();
    return colourIn(palette.window().color().lightness() < palette.windowText().color().lightness(), ink);
}

QColor colour(Ink ink, float opacity) {
    QColor translucent = colour(ink);
    translucent.setAlphaF(opacity);
    return translucent;
}

QColor textOn(Ink ink) {
    return qGray(colour(ink).rgb()) > 135 ? colourIn(false, Ink::Text) : Qt::white;
}

void setAppearance(Appearance appearance) {
    // A palette that sets no colour takes them all from the desktop.
    QApplication::setPalette(appearance == Appearance::Desktop ? QPalette()
                                                               : paletteOf(appearance == Appearance::Dark));
    QToolTip::setPalette(QApplication::palette());
}

QFont fontOf(Type type) {
    QFont font = QApplication::font();
    font.setPixelSize(EnumArray<Type, int, 6>{{10, 11, 12, 12, 15, 24}}[type]);
    if (type == Type::Heading || type == Type::Verdict) font.setWeight(QFont::DemiBold);
    if (type == Type::Figure) font.setWeight(QFont::Medium);
    return font;
}

void drawKey(QPainter& painter, const QPointF& centre, Ink ink) {
    painter.save();
    painter.translate(centre);
    double side = kKeySize;
    if (ink == Ink::Violation) {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.rotate(45);
        side = 7;
    }
    painter.fillRect(QRectF(-side / 2, -side / 2, side, side), colour(ink));
    painter.restore();
}

QString shortPath(const std::filesystem::path& path) {
    const QString text = qt(path.native());
    const QString home = QDir::homePath();
    return text.startsWith(home + '/') ? '~' + text.mid(home.size()) : text;
}

QString plainTip(const QString& text) {
    if (text.isEmpty()) return {};
    // Left to itself, a tooltip wraps even short lines.
    constexpr int kLongestUnwrapped = 120;
    return QString("<p style='white-space:%1'>%2</p>")
        .arg(text.size() > kLongestUnwrapped ? "pre-wrap" : "pre", text.toHtmlEscaped());
}

}  // namespace feedscope
