#pragma once
#include "feedscope/chart/chart.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

// One field's range, mean and std through the run. Each column selects its steps.
Chart values_chart(const SessionReader& session, const std::string& field);

}  // namespace feedscope
