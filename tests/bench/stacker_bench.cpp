#include "contest.h"

namespace feedscope::bench {

std::vector<Contest> stacker_contests() {
    return {};
}

}  // namespace feedscope::bench
