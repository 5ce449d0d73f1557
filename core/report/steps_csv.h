#pragma once
#include <string>

#include "feedscope/session/session_reader.h"

namespace feedscope {

// A header and a row of numbers for each step. A step without a loss leaves that cell empty.
std::string steps_csv(const SessionReader& session);

}  // namespace feedscope
