#pragma once
#include <QIcon>

namespace feedscope {

enum class Glyph { Open, Run, Pause, Step, Stop, Export, Close, Float, Back, Forward, Application };

// Drawn when it is shown, so it is sharp at any scale and follows the palette.
QIcon iconOf(Glyph glyph);

}  // namespace feedscope
