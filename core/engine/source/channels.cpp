#include "feedscope/source/channels.h"

#include <fmt/format.h>

#include <cstring>

namespace feedscope {
namespace {

template <std::size_t kSize>
void gather_planes(const std::byte* pixels, std::int64_t area, std::int64_t channels, std::byte* planes) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        for (std::int64_t i = 0; i < area; ++i, planes += kSize)
            std::memcpy(planes, pixels + (i * channels + channel) * kSize, kSize);
    }
}

}  // namespace

bool has_channels_last(const Field& field) {
    const Shape& shape = field.type.shape;
    return !field.has_extent && shape.rank() == 3 && shape[0] > 4 && (shape[2] == 3 || shape[2] == 4);
}

std::string channels_last_text(const Field& field) {
    return fmt::format(
        "{} looks like H×W×C, but pictures are taken as C×H×W; put the channels first, as "
        "source.channels = \"last\" does for stored arrays",
        field.type.shape.to_string());
}

bool settle_channels(Reading& reading, const Field& stored) {
    const Shape& shape = stored.type.shape;
    const std::string& setting = reading.settings.channels;
    if (shape.rank() != 3 || setting == "first") return false;
    if (setting == "auto") {
        if (!has_channels_last(stored) && (shape[0] <= 4 || shape[1] <= 4 || shape[2] != 1)) return false;
        if (stored.type.dtype != Dtype::UInt8 && stored.type.dtype != Dtype::UInt16 && shape[0] != shape[1]) {
            reading.refuse(fmt::format(
                R"({} has samples of {}, which may be pictures of H×W×C or something else; set )"
                R"(source.channels = "last" to deliver them as C×H×W, or "first" to leave them as they are)",
                in_quotes(stored.name), shape.to_string()));
        }
    }
    reading.note(fmt::format("{} is stored as {} and delivered as {}{}", in_quotes(stored.name),
                             shape.to_string(), with_channels_first(stored.type).shape.to_string(),
                             setting == "auto" ? R"(; source.channels = "first" leaves it as it is)" : ""));
    return true;
}

ArrayType with_channels_first(const ArrayType& stored) {
    return {stored.dtype, {stored.shape[2], stored.shape[0], stored.shape[1]}};
}

void move_channels_first(const ArrayType& stored, std::byte* elements, std::vector<std::byte>& scratch) {
    scratch.assign(elements, elements + stored.bytes());
    const std::int64_t size = size_of(stored.dtype);
    const auto gather = size == 1   ? gather_planes<1>
                        : size == 2 ? gather_planes<2>
                        : size == 4 ? gather_planes<4>
                                    : gather_planes<8>;
    gather(scratch.data(), stored.shape[0] * stored.shape[1], stored.shape[2], elements);
}

}  // namespace feedscope
