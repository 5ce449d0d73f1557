#pragma once
#include "feedscope/predict/what_if.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {

// judge(), with its advice and notes. It reads a bounded number of steps, and takes up to a second or two.
Verdict diagnose(const SessionReader& session);

// "1.6× faster, 4,571 samples/s, waiting under 1%"
std::string gain_of(const Prediction& prediction, bool has_model);

}  // namespace feedscope
