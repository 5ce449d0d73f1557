#pragma once
#include <array>

#include "feedscope/analysis/chart.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

inline constexpr std::array kComparedInks{Ink::Secondary, Ink::Accent};

// Throughput, waiting and loss, each with a line for A and one for B. They run over epochs, so that runs of
// different batch sizes line up.
std::vector<Chart> comparison_charts(const SessionReader& a, const SessionReader& b);

}  // namespace feedscope
