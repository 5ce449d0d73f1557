#pragma once
#include <functional>
#include <string>
#include <vector>

namespace feedscope::bench {

// One of ours against LibTorch doing the same work.
struct Contest {
    std::string name;
    double target = 0;  // the least that the peer's time over ours should be; 0 for none
    std::function<void()> ours;
    std::function<void()> peer;
};

std::vector<Contest> skeleton_contests();
std::vector<Contest> stacker_contests();

}  // namespace feedscope::bench
