#include "feedscope/source/decode_picture.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/resample/filter.h"
#include "feedscope/resample/reach.h"

namespace feedscope {
namespace {

constexpr int kPlanes = 3;

std::int64_t bytes_of(Extent extent) {
    return std::int64_t{kPlanes} * extent.height * extent.width;
}

// Everything about a decode that the header decides. The extents are before turning.
struct Plan {
    Extent stored;
    Extent wanted;
    int reduction = 1;
    Orientation orientation;

    Extent decoded() const {
        return {static_cast<std::int32_t>(divide_up(stored.height, reduction)),
                static_cast<std::int32_t>(divide_up(stored.width, reduction))};
    }
};

Plan plan_for(const PictureDecoder& decoder, std::int32_t short_side) {
    const Extent stored = decoder.extent();
    Plan plan{.stored = stored, .wanted = stored, .orientation = decoder.orientation()};
    const std::int32_t shorter = std::min(stored.height, stored.width);
    if (short_side == 0 || shorter <= short_side) return plan;

    plan.wanted = with_short_side(stored, short_side);
    // The decoder's own shrinking is a poorer filter, so ours is left at least twofold to do.
    while (plan.reduction < decoder.largest_reduction() && shorter / (2 * plan.reduction) >= 2 * short_side) {
        plan.reduction *= 2;
    }
    return plan;
}

// A reduced picture's last pixel may stand for fewer stored ones, so the scale comes from the stored size.
Axis shrinking(std::int32_t stored, std::int32_t decoded, std::int32_t wanted, int reduction) {
    return {decoded, IndexMap::identity(decoded), stored, wanted * reduction, IndexMap::identity(wanted)};
}

Window before_shrinking(Window window, Axis rows, Axis columns) {
    rows.after = rows.after.window(window.top, window.size.height);
    columns.after = columns.after.window(window.left, window.size.width);
    const Stretch down = reach_of(rows);
    const Stretch along = reach_of(columns);
    return {down.first, along.first, {down.count, along.count}};
}

std::uint8_t* scratch_of(SampleBuffer& buffer, std::int64_t bytes) {
    if (std::ssize(buffer.decoded) < bytes) buffer.decoded.resize(bytes);
    return reinterpret_cast<std::uint8_t*>(buffer.decoded.data());
}

void check_mask_extent(Extent mask, Extent picture, const std::string& origin) {
    if (mask == picture) return;
    const bool is_turned = mask == Extent{picture.width, picture.height};
    throw DataError(
        origin,
        fmt::format("expected {}×{}, the size of its picture{}, found {}×{}", picture.height, picture.width,
                    is_turned ? " once EXIF has turned it upright" : "", mask.height, mask.width));
}

// Shrinks the middle dimension of outer × from × inner levels to `to`.
std::vector<std::uint16_t> shrunk(const std::vector<std::uint16_t>& levels, std::int32_t from,
                                  std::int32_t to, std::int64_t inner) {
    std::vector<std::uint16_t> result;
    std::vector<std::int32_t> sums;
    for (std::int64_t start = 0; start < std::ssize(levels); start += from * inner) {
        for (std::int32_t position = 0; position < to; ++position) {
            sums.assign(inner, kWeightSum / 2);
            Taps taps(position, from, to, from);
            for (std::int64_t tap = taps.first(); tap < taps.end(); ++tap) {
                const std::int32_t weight = taps.next_weight();
                for (std::int64_t i = 0; i < inner; ++i) sums[i] += weight * levels[start + tap * inner + i];
            }
            for (const std::int32_t sum : sums)
                result.push_back(static_cast<std::uint16_t>(sum >> kWeightBits));
        }
    }
    return result;
}

// Leaves them in the first of the three planes.
void decode_class_numbers(PictureDecoder& decoder, const std::string& origin, bool is_binary,
                          std::uint8_t* planes) {
    const std::span numbers(planes, bytes_of(decoder.extent()) / kPlanes);
    if (decoder.is_lossy()) {
        if (!is_binary)
            throw DataError(origin,
                            "its compression is lossy, which changes class numbers; save masks as PNG");
        decoder.decode(1, planes);
        for (std::uint8_t& number : numbers) number >>= 7;
        return;
    }
    if (!decoder.decode_numbers(planes)) {
        decoder.decode(1, planes);
        if (!std::equal(planes, planes + 2 * numbers.size(), planes + numbers.size()))
            throw DataError(origin,
                            "expected class numbers, as grey levels or palette indices, found colours");
    }
    if (!is_binary) return;
    for (std::uint8_t& number : numbers) {
        if (number > 1 && number < 255) {
            throw DataError(origin,
                            fmt::format("expected only 0 and 255, as in the other masks, found {}; set "
                                        "source.binary_masks = false to keep the numbers as they are",
                                        number));
        }
        number &= 1;
    }
}

// Each output is the input under its centre, so a mask stays in line with its resampled picture.
void pick_nearest(const std::uint8_t* input, Extent from, std::uint8_t* output, Extent to) {
    const auto nearest = [](std::int64_t position, std::int64_t inputs, std::int64_t outputs) {
        return (2 * position + 1) * inputs / (2 * outputs);
    };
    std::vector<std::int64_t> columns(to.width);
    for (std::int32_t x = 0; x < to.width; ++x) columns[x] = nearest(x, from.width, to.width);
    for (std::int32_t y = 0; y < to.height; ++y) {
        const std::uint8_t* const row = input + nearest(y, from.height, to.height) * from.width;
        for (const std::int64_t column : columns) *output++ = row[column];
    }
}

}  // namespace

Extent picture_extent(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side) {
    const Plan plan = plan_for(*open_picture(file, origin), short_side);
    return plan.orientation.upright(plan.wanted);
}

Extent picture_extent(const OpenFile& file, ByteRange range, const std::string& origin,
                      std::int32_t short_side) {
    constexpr std::int64_t kUsualHeader = 4 * kKiB;
    std::vector<std::byte> memory;
    for (std::int64_t most = kUsualHeader;; most *= 32) {
        const std::span<const std::byte> start =
            file.read({range.offset, std::min(range.bytes, most)}, memory);
        try {
            return picture_extent(start, origin, short_side);
        } catch (const DataError&) {
            if (std::ssize(start) < most) throw;
        }
    }
}

Extent decode_picture(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side,
                      SampleBuffer& buffer, std::size_t field, std::int64_t offset) {
    const std::unique_ptr<PictureDecoder> decoder = open_picture(file, origin);
    const Plan plan = plan_for(*decoder, short_side);
    const Extent decoded = plan.decoded();
    const bool shrinks = plan.wanted != plan.stored;
    const bool turns = !plan.orientation.is_upright();

    const std::int64_t unshrunk_bytes = shrinks ? bytes_of(decoded) : 0;
    const std::int64_t scratch_bytes = unshrunk_bytes + (turns ? bytes_of(plan.wanted) : 0);
    std::uint8_t* scratch = scratch_of(buffer, scratch_bytes);
    auto* upright = reinterpret_cast<std::uint8_t*>(buffer.reserve(offset + bytes_of(plan.wanted)) + offset);
    std::uint8_t* unturned = turns ? scratch + unshrunk_bytes : upright;

    const Axis rows = shrinking(plan.stored.height, decoded.height, plan.wanted.height, plan.reduction);
    const Axis columns = shrinking(plan.stored.width, decoded.width, plan.wanted.width, plan.reduction);
    if (buffer.wanted && !turns) {
        decoder->decode_part(plan.reduction, shrinks ? scratch : unturned,
                             before_shrinking(buffer.wanted(field, plan.wanted), rows, columns),
                             buffer.is_known_sound);
    } else {
        decoder->decode(plan.reduction, shrinks ? scratch : unturned);
    }
    if (shrinks) resample(rows, columns, kPlanes, scratch, unturned, buffer.resample);
    if (turns) plan.orientation.turn_planes(kPlanes, plan.wanted, unturned, upright);
    buffer.extent = plan.orientation.upright(plan.wanted);
    if (buffer.on_picture) buffer.on_picture(file, plan.orientation.upright(plan.stored));
    return plan.orientation.upright(plan.stored);
}

Extent decode_deep_picture(std::span<const std::byte> file, const std::string& origin,
                           std::int32_t short_side, SampleBuffer& buffer, std::int64_t offset) {
    const std::unique_ptr<PictureDecoder> decoder = open_picture(file, origin);
    const Plan plan = plan_for(*decoder, short_side);
    std::vector<std::uint16_t> levels(bytes_of(plan.stored));
    if (decoder->is_deep()) {
        decoder->decode_deep(levels.data());
    } else {
        std::uint8_t* const bytes = scratch_of(buffer, std::ssize(levels));
        decoder->decode(1, bytes);
        std::transform(bytes, bytes + levels.size(), levels.begin(),
                       [](std::uint8_t level) { return level * 257; });
    }
    if (plan.wanted != plan.stored) {
        levels = shrunk(shrunk(levels, plan.stored.height, plan.wanted.height, plan.stored.width),
                        plan.stored.width, plan.wanted.width, 1);
    }
    auto* const upright =
        reinterpret_cast<std::uint16_t*>(buffer.reserve(offset + 2 * std::ssize(levels)) + offset);
    plan.orientation.turn_planes(kPlanes, plan.wanted, levels.data(), upright);
    buffer.extent = plan.orientation.upright(plan.wanted);
    return plan.orientation.upright(plan.stored);
}

void decode_mask(std::span<const std::byte> file, const std::string& origin, Extent unshrunk, bool is_binary,
                 SampleBuffer& buffer, std::byte* mask) {
    const std::unique_ptr<PictureDecoder> decoder = open_picture(file, origin);
    const Plan plan = plan_for(*decoder, 0);
    check_mask_extent(plan.orientation.upright(plan.stored), unshrunk, origin);

    std::uint8_t* numbers = scratch_of(buffer, bytes_of(unshrunk));
    decode_class_numbers(*decoder, origin, is_binary, numbers);
    if (!plan.orientation.is_upright()) {
        std::uint8_t* const turned = numbers + bytes_of(unshrunk) / kPlanes;
        plan.orientation.turn_planes<std::uint8_t>(1, plan.stored, numbers, turned);
        numbers = turned;
    }
    pick_nearest(numbers, unshrunk, reinterpret_cast<std::uint8_t*>(mask), buffer.extent);
}

}  // namespace feedscope
