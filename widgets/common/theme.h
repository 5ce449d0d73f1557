#pragma once
#include <QColor>
#include <QFont>
#include <QPalette>
#include <QString>
#include <filesystem>
#include <string_view>

#include "feedscope/chart/palette.h"

class QPainter;
class QPointF;

namespace feedscope {

inline constexpr int kPadding = 12;

// Light or dark, as the application's palette is now. Ask when painting, as that can change.
QColor colour(Ink ink);
QColor colour(Ink ink, float opacity);

// Black or white, whichever can be read on this ink.
QColor textOn(Ink ink);

enum class Appearance { Desktop, Light, Dark };
void setAppearance(Appearance appearance);

// The desktop's typeface, in one of our sizes.
enum class Type { Axis, Caption, Body, Heading, Verdict, Figure };
QFont fontOf(Type type);

// A legend's key: a diamond for a violation, otherwise a square.
inline constexpr int kKeySize = 9;
void drawKey(QPainter& painter, const QPointF& centre, Ink ink);

inline QString qt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

// With the user's home as `~`.
QString shortPath(const std::filesystem::path& path);

// A tooltip that shows `text` as it is, even if it looks like markup.
QString plainTip(const QString& text);

}  // namespace feedscope
