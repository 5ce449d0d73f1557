#include "feedscope/pick/pick_key.h"

#include <fmt/format.h>

#include <sstream>

#include "feedscope/base/error.h"

namespace feedscope {

PickKey PickKey::parse(std::string_view text, std::uint64_t seed) {
    std::istringstream in{std::string(text)};
    PickKey key{.seed = seed};
    char first_colon = 0;
    char second_colon = 0;
    in >> key.sample >> first_colon >> key.repeat >> second_colon >> key.epoch;
    if (!in || !in.eof() || first_colon != ':' || second_colon != ':' ||
        text.find('-') != std::string_view::npos) {
        throw ConfigError(
            fmt::format("expected a key as SAMPLE:REPEAT:EPOCH, such as 17:0:2, found \"{}\"", text));
    }
    return key;
}

std::string PickKey::to_string() const {
    return fmt::format("{}:{}:{}", sample, repeat, epoch);
}

}  // namespace feedscope
