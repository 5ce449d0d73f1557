#pragma once
#include <string>

#include "feedscope/chart/chart.h"

namespace feedscope {

// The plot of a chart that is not empty, without its heading. It stretches to its box while its text
// keeps its size; labels lie outside the box, in room that the report's stylesheet leaves for them.
std::string svg_chart(const Chart& chart);

}  // namespace feedscope
