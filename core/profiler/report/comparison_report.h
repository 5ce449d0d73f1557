#pragma once
#include <string>

#include "feedscope/pages/compare/comparison.h"

namespace feedscope {

std::string comparison_text(const Comparison& comparison);
// `fail_slower` is the threshold that was asked for, in percent.
std::string comparison_json(const Comparison& comparison, std::optional<double> fail_slower);
// One file that needs no network.
std::string comparison_html(const Comparison& comparison);

}  // namespace feedscope
