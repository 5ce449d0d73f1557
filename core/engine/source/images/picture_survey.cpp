#include "feedscope/source/images/picture_survey.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "feedscope/base/error.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/source/classes.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/picture_files.h"

namespace feedscope {
namespace {

// Comes to every number below `count` once, and the first few lie far apart.
std::int64_t scattered(std::int64_t turn, std::int64_t count) {
    std::int64_t stride = count * 5 / 13 + 1;
    while (std::gcd(stride, count) != 1) ++stride;
    return turn * stride % count;
}

bool is_deep(const PictureFiles& pictures, std::int64_t number) {
    const std::string name = pictures.name(number);
    if (extension_of(name).starts_with(".jp")) return false;
    try {
        std::vector<std::byte> memory;
        return open_picture(pictures.read(number, memory), name)->is_deep();
    } catch (const DataError&) {
        return false;
    }
}

PictureLook look_at(PictureDecoder& decoder) {
    constexpr std::size_t kMostColours = 300;
    const std::int64_t area = std::int64_t{decoder.extent().height} * decoder.extent().width;
    std::vector<std::uint8_t> planes(3 * area);
    const std::int64_t apart = decoder.decode_numbers(planes.data()) ? 0 : area;
    if (apart > 0) decoder.decode(1, planes.data());

    PictureLook look{.is_grey = std::equal(&planes[0], &planes[2 * apart], &planes[apart]),
                     .is_lossy = decoder.is_lossy()};
    const int margin = look.is_lossy ? 64 : 1;
    std::set<int> colours;
    std::int64_t between = 0;
    for (std::int64_t i = 0, last = -1; i < area; ++i) {
        const int colour = planes[i] << 16 | planes[apart + i] << 8 | planes[2 * apart + i];
        if (std::exchange(last, colour) != colour && colours.size() < kMostColours) colours.insert(colour);
        between += planes[i] >= margin && planes[i] <= 255 - margin ? 1 : 0;
        look.largest = std::max<std::int64_t>(look.largest, planes[i]);
    }
    look.colours = std::ssize(colours);
    look.is_black_and_white = look.is_grey && between <= (look.is_lossy ? area / 50 : 0);
    return look;
}

// One mask cannot tell: in a set with many classes it may have only the background and the ignored 255.
bool are_binary(const PictureFiles& masks) {
    constexpr std::int64_t kMostLookedAt = 2048;
    constexpr std::int64_t kEnoughObjects = 32;
    std::int64_t objects = 0;
    for (std::int64_t turn = 0; turn < std::min(masks.count, kMostLookedAt) && objects < kEnoughObjects;
         ++turn) {
        const std::optional<PictureLook> look = look_of(masks, scattered(turn, masks.count));
        if (look && !look->is_black_and_white) return false;
        objects += look && look->largest > 127 ? 1 : 0;
    }
    return objects > 0;
}

// A small split may lack the other classes.
bool are_binary_in_training(const SourceSettings& settings) {
    if (settings.masks.empty() || settings.masks == settings.path ||
        split_of_path(settings.path) <= Split::Training)
        return true;
    const std::vector<std::filesystem::path> trained = training_candidates(settings.masks);
    return are_binary(PictureFiles::at(pictures_below(trained.size() == 1 ? trained[0] : settings.masks)));
}

}  // namespace

PictureFiles PictureFiles::at(std::span<const std::string> paths) {
    return {std::ssize(paths), [paths](std::int64_t number) { return paths[number]; },
            [paths](std::int64_t number, std::vector<std::byte>& memory) {
                return read_data_file(paths[number], memory);
            }};
}

Dtype settle_depth(Reading& reading, const PictureFiles& pictures) {
    const std::int64_t voters = std::min<std::int64_t>(pictures.count, 9);
    std::int64_t deep = 0;
    // Three shallow ones to begin with settle it, so that the usual set costs no more reads.
    for (std::int64_t turn = 0; turn < voters && (turn < 3 || deep > 0); ++turn)
        deep += is_deep(pictures, scattered(turn, pictures.count)) ? 1 : 0;
    if (2 * deep <= voters) return Dtype::UInt8;
    reading.note("the pictures have 16 bits, and are read as uint16");
    return Dtype::UInt16;
}

bool settle_binary_masks(Reading& reading, const PictureFiles& masks) {
    std::optional<bool>& setting = reading.settings.binary_masks;
    const bool is_binary = setting ? *setting : are_binary(masks) && are_binary_in_training(reading.settings);
    setting = is_binary;
    if (is_binary) reading.chose("binary_masks", "0 and 255 become the classes 0 and 1");
    return is_binary;
}

std::optional<PictureLook> look_of(const PictureFiles& pictures, std::int64_t number) {
    try {
        std::vector<std::byte> memory;
        const std::string name = pictures.name(number);
        return look_at(*open_picture(pictures.read(number, memory), name));
    } catch (const DataError&) {
        return std::nullopt;
    }
}

}  // namespace feedscope
