#pragma once
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/source/reading.h"

// What some of a set's pictures say of all. Unreadable ones are passed over.
namespace feedscope {

struct PictureFiles {
    static PictureFiles at(std::span<const std::string> paths);

    std::int64_t count = 0;
    std::function<std::string(std::int64_t)> name;
    // The whole file, in `memory`. Throws DataError.
    std::function<std::span<const std::byte>(std::int64_t, std::vector<std::byte>& memory)> read;
};

// UInt16 if most of them have more than 8 bits a level, and otherwise UInt8.
Dtype settle_depth(Reading& reading, const PictureFiles& pictures);

// `binary_masks`, or else whether they hold only 0 and 255.
bool settle_binary_masks(Reading& reading, const PictureFiles& masks);

struct PictureLook {
    bool is_grey = false;  // or has a palette
    bool is_lossy = false;
    bool is_black_and_white = false;  // but for what lossy compression does to edges
    std::int64_t colours = 0;         // counted up to a few hundred
    std::int64_t largest = 0;         // of its levels or palette indices

    static constexpr std::int64_t kMostClasses = 40;
    bool is_flat() const noexcept { return is_grey && colours <= kMostClasses; }
    bool is_rich() const noexcept { return colours > 2 * kMostClasses; }
};

std::optional<PictureLook> look_of(const PictureFiles& pictures, std::int64_t number);

}  // namespace feedscope
