#include "contest.h"

namespace feedscope::bench {

std::vector<Contest> skeleton_contests() {
    return {};
}

}  // namespace feedscope::bench
