#pragma once
#include <string>

#include "feedscope/predict/what_if.h"

namespace feedscope {

// `prediction` is one of `predictor`'s.
std::string prediction_text(const Predictor& predictor, const Prediction& prediction);
std::string prediction_json(const Predictor& predictor, const Prediction& prediction);

}  // namespace feedscope
