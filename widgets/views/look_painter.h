#pragma once
#include <QTextCharFormat>

#include "feedscope/inspect/row_look.h"

class QPainter;

// The parts of a RowLook that are no thumbnail.
namespace feedscope {

inline constexpr int kTokenLine = 16;

QTextCharFormat formatOf(TokenRun::Kind kind);
// Line breaks and other control characters are tokens too, so each gets a sign.
QString visibleText(const TokenRun& run);

// Wrapped, and abridged to what fits.
void drawTokens(QPainter& painter, const QRect& area, std::span<const TokenRun> runs);
// Stretched to its peak, with a line at zero. It has at least one column.
void drawWave(QPainter& painter, const QRect& area, std::span<const FiniteRange> wave);
void drawOverlays(QPainter& painter, const QRect& picture, const Overlays& overlays);

}  // namespace feedscope
