#include "feedscope/pipeline/source_keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/pipeline/setting_value.h"

namespace feedscope {
namespace {

bool has_kind(const Setting& setting, std::string_view kind) {
    const std::vector<std::string_view>& kinds = setting.source_kinds;
    return kinds.empty() || std::find(kinds.begin(), kinds.end(), kind) != kinds.end();
}

bool suits_auto(const Setting& setting) {
    return std::ranges::any_of(
        setting.source_kinds, [](std::string_view kind) { return kind != "records" && kind != "synthetic"; });
}

bool is_changed(const Setting& setting) {
    Pipeline defaults;
    const std::vector<Setting> settings = settings_of(defaults);
    return std::any_of(settings.begin(), settings.end(), [&](const Setting& other) {
        return other.table == setting.table && other.key == setting.key &&
               setting_to_toml(other) != setting_to_toml(setting);
    });
}

std::string need_of(const Setting& setting) {
    return fmt::format(R"(source.{} needs kind = "{}")", setting.key,
                       fmt::join(setting.source_kinds, R"(" or ")"));
}

}  // namespace

bool applies_to(const Setting& setting, const SourceSettings& source) {
    return has_kind(setting, source.kind) ||
           (source.kind == "auto" && suits_auto(setting) && is_changed(setting));
}

bool key_suits(const Setting& setting, std::string_view kind) {
    return has_kind(setting, kind) || (kind == "auto" && suits_auto(setting));
}

void check_key_suits(const Setting& setting, std::string_view kind) {
    if (!key_suits(setting, kind)) throw ConfigError(need_of(setting));
}

void check_keys_suit(const SourceSettings& source, std::string_view kind) {
    if (kind == "synthetic" ? !source.class_names.empty() || !source.classes_of.empty()
                            : source.classes.has_value()) {
        throw ConfigError(
            R"(source.classes is a number for kind = "synthetic", and otherwise the class names or a split's path)");
    }
    Pipeline pipeline{.source = source};
    for (const Setting& setting : settings_of(pipeline)) {
        if (has_kind(setting, kind) || !applies_to(setting, source)) continue;
        throw ConfigError(
            fmt::format(R"({}, but the kind of {} is "{}")", need_of(setting), source.path.string(), kind));
    }
}

std::string source_value(const SourceSettings& source, std::string_view key) {
    Pipeline pipeline{.source = source};
    const std::vector<Setting> settings = settings_of(pipeline);
    return setting_to_toml(*std::ranges::find(settings, key, &Setting::key));
}

}  // namespace feedscope
