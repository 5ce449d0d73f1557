#include "feedscope/analysis/listing.h"

namespace feedscope {

std::string short_origin(const std::string& origin, const std::string& source_path) {
    for (const std::string& folder : {source_path + '/', source_path.substr(0, source_path.rfind('/') + 1)}) {
        if (folder.size() > 1 && origin.starts_with(folder)) return origin.substr(folder.size());
    }
    return origin;
}

std::vector<Stretch> stacked(std::vector<Stretch> amounts) {
    std::erase_if(amounts, [](const Stretch& part) { return part.to <= 0; });
    double total = 0;
    for (const Stretch& part : amounts) total += part.to;
    for (double reached = 0; Stretch & part : amounts) {
        part.from = reached;
        reached = part.to = reached + part.to / total;
    }
    return amounts;
}

}  // namespace feedscope
