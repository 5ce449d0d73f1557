#pragma once
#include <vector>

#include "feedscope/trace/records.h"

namespace feedscope {

// A watched loader's epochs are numbered as they come, so a peek at one batch on one rank alone shifts its
// numbers against the others'. Where that has happened, this leaves all peeks out, and numbers each rank's
// other epochs as the first rank's are. It takes each rank's epochs, in order.
void align_watched_epochs(std::vector<std::vector<EpochRecord>>& ranks);

}  // namespace feedscope
