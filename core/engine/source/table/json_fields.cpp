#include "feedscope/source/table/json_fields.h"

#include <nlohmann/json.hpp>

namespace feedscope {

std::optional<JsonFields> json_fields(std::string_view text) {
    using Json = nlohmann::ordered_json;
    const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
        return depth <= 1;
    };
    const Json object = Json::parse(text, is_shallow, false);
    if (!object.is_object()) return std::nullopt;
    JsonFields fields;
    for (const auto& [key, value] : object.items()) {
        fields.emplace_back(key, value.is_string()       ? value.get<std::string>()
                                 : value.is_null()       ? ""
                                 : value.is_structured() ? std::string(kNestedJson)
                                                         : value.dump());
    }
    return fields;
}

}  // namespace feedscope
