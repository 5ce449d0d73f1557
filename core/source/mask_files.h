#pragma once
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace feedscope {

// Which file in a folder of masks belongs to each picture. The mask of ROOT/a/b/c.jpg is the first there is
// of a/b/c, b/c and c, with any picture's extension.
class MaskFiles {
public:
    // `pictures` lie below `root`. Throws DataError if none of them has a mask.
    MaskFiles(const std::string& folder, const std::string& root, std::span<const std::string> pictures);

    // Throws DataError, naming `origin`, unless the picture has one mask, and to itself.
    const std::string& mask_of(std::int64_t picture, const std::string& origin) const;
    const std::vector<std::string>& files() const noexcept { return masks_; }

private:
    std::vector<std::string> masks_;              // by picture
    std::map<std::int64_t, std::string> faults_;  // of the pictures without one
};

}  // namespace feedscope
