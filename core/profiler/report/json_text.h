#pragma once
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "feedscope/trace/batch_trace.h"
#include "feedscope/trace/prediction.h"

// What the commands' JSON has in common.
namespace feedscope {

using Json = nlohmann::ordered_json;

// File names need not be UTF-8, so bytes that are not become U+FFFD.
inline std::string json_text(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

// An object with a member for each tier, or each stage.
template <class Keys, class Values>
Json by_name(const Keys& keys, const Values& values) {
    Json object;
    for (const auto key : keys) object[std::string(name_of(key))] = values[key];
    return object;
}

inline void to_json(Json& json, const Pace& pace) {
    json = {{"picks_per_s", pace.picks_per_s},
            {"wait_share", pace.wait_share},
            {"served_share", by_name(kTiers, pace.served)}};
}

inline void to_json(Json& json, const SkippedSample& skipped) {
    json = {{"sample", skipped.sample}, {"origin", skipped.origin}, {"reason", skipped.reason}};
}

}  // namespace feedscope
