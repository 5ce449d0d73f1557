#pragma once
#include <span>
#include <string>

#include "feedscope/session/session_reader.h"

namespace feedscope {

// A header and a row of numbers for each step, session after session. A step without a loss leaves that cell
// empty.
std::string steps_csv(std::span<const std::filesystem::path> sessions);

}  // namespace feedscope
