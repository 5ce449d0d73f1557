#include "feedscope/source/open_source.h"

#include <fmt/format.h>

#include <array>

#include "feedscope/base/error.h"
#include "feedscope/base/url.h"
#include "feedscope/pipeline/source_keys.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/files/other_data.h"
#include "feedscope/source/files/path_spellings.h"
#include "feedscope/source/images/picture_folder.h"
#include "feedscope/source/shards/shard_paths.h"
#include "feedscope/source/source_format.h"
#include "feedscope/store/opening.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kNoWebFolders =
    "a web server's folders cannot be listed, so name a manifest, an array, or shards as in {000..146}.tar";

bool reads_urls(const SourceFormat* format) {
    return format == &kImagesFormat || format == &kShardsFormat || format == &kArraysFormat ||
           format == &kTableFormat;
}

// "auto" takes the first that recognises the data.
constexpr std::array kFormats{
    &kIdxFormat,    &kCifarFormat,  &kImagesFormat, &kShardsFormat,
    &kArraysFormat,  // after pictures, which often have an array beside them
    &kTableFormat,  &kTokensFormat, &kTextFormat,   &kRecordsFormat, &kSyntheticFormat,
};

void check_url_exists(const std::string& url) {
    if (is_folder(url)) return;
    try {
        OpenFile(url).size();
    } catch (const DataError& error) {
        if (!is_in_bucket(url)) {
            if (fs::path(url).has_extension()) throw;
            throw DataError(url, fmt::format("{}; {}", error.reason(), kNoWebFolders));
        }
        // The answer to a listing says why it is refused.
        Opening().listing_of(url);
        throw DataError(url, "there is no such object or folder");
    }
}

void check_exists(const fs::path& path) {
    if (is_url(path.native())) return check_url_exists(path);
    if (path.empty()) throw DataError("source.path", "expected the path of the data, found none");
    std::error_code problem;
    if (fs::exists(path, problem)) return;
    if (path.native().find(":/") != std::string::npos)
        throw DataError(path.string(),
                        "there is no such file or folder, and a URL starts with http://, https:// or s3://");
    if (is_path_pattern(path)) {
        throw DataError(path.string(),
                        "there is no such file or folder, and only shards take a pattern: one "
                        "that ends in .tar, or any with kind = \"shards\"");
    }
    if (const std::string found = PathSpellings().find(path); found != path.native()) {
        throw DataError(path.string(), "there is no such file or folder, but " + found +
                                           " differs only in letter case or in how its accents are stored");
    }
    throw DataError(path.string(), problem ? problem.message() : "there is no such file or folder");
}

const SourceFormat& recognised_format(const fs::path& path) {
    if (is_path_pattern(path) && named_as_tar(path.native())) return kShardsFormat;
    check_exists(path);
    std::vector<std::string> known;
    for (const SourceFormat* format : kFormats) {
        if (format->recognises == nullptr || (is_url(path.native()) && !reads_urls(format))) continue;
        if (format->recognises(path)) return *format;
        known.push_back(fmt::format("{} ({})", format->kind, format->description));
    }
    refuse_known_data(path);
    if (is_on_web(path.native()) && !path.has_extension()) throw DataError(path, std::string(kNoWebFolders));
    throw DataError(path.string(),
                    fmt::format("found no data of a kind that Feedscope reads; the kinds{} are {}",
                                is_url(path.native()) ? " on a server" : "", fmt::join(known, ", ")));
}

const SourceFormat& format_of(const SourceSettings& settings) {
    if (settings.kind == "auto") return recognised_format(settings.path);
    std::vector<std::string_view> kinds{"auto"};
    for (const SourceFormat* format : kFormats) {
        if (format->kind == settings.kind) return *format;
        kinds.push_back(format->kind);
    }
    throw ConfigError(
        fmt::format("source.kind: expected one of {}, found \"{}\"", fmt::join(kinds, ", "), settings.kind));
}

// A folder may stand for something in it, of another kind.
const SourceFormat& settle_kind(Reading& reading) {
    SourceSettings& settings = reading.settings;
    if (is_url(settings.path.native())) {
        settings.path = url_as_setting(settings.path.native());
        if (!is_path_pattern(settings.path)) Opening().list_all_below(settings.path);
    }
    const SourceFormat* format = &format_of(settings);
    if (is_url(settings.path.native()) && !reads_urls(format))
        reading.refuse(fmt::format(R"(data of the kind "{}" is read only from this machine)", format->kind));
    // A list of numbers is a text too, if a text's length is asked for.
    if (settings.kind == "auto" && format == &kTableFormat && settings.length != SourceSettings().length &&
        !is_url(settings.path.native()) && kTextFormat.recognises(settings.path))
        format = &kTextFormat;
    const bool takes_pattern = format == &kShardsFormat && is_path_pattern(settings.path);
    if (format->recognises != nullptr && !takes_pattern) check_exists(settings.path);
    if (format != &kImagesFormat || !is_folder(settings.path)) return *format;
    settle_picture_folder(reading);
    return settings.kind == "table" ? kTableFormat : *format;
}

OpenedSource open(Reading reading, const Budget& disk) {
    Opening opening(disk);
    opening.take_up_what_was_left(reading.settings.path);
    const SourceFormat& format = settle_kind(reading);
    if (!reading.settings.masks.empty() && &format != &kImagesFormat && &format != &kTableFormat) {
        throw ConfigError(fmt::format(
            "source.masks needs a folder of pictures, but the data's kind is \"{}\"", format.kind));
    }
    check_keys_suit(reading.settings, format.kind);
    // A kind whose keys are all needed is spelled out, so that they are shown.
    if (&format == &kTableFormat || &format == &kTokensFormat || &format == &kTextFormat)
        reading.settings.kind = format.kind;
    const std::shared_ptr<SampleReader> reader = format.open(reading);
    reading.notes.kind = format.kind;
    reading.notes.store = opening.store_if_any();
    reader->set_notes(std::move(reading.notes));
    return {reader, std::move(reading.settings)};
}

}  // namespace

std::string source_kind(const SourceSettings& settings) {
    if (settings.kind != "auto") return std::string(format_of(settings).kind);
    const Opening opening;
    Reading reading{settings};
    return std::string(settle_kind(reading).kind);
}

std::shared_ptr<const SampleReader> open_source(const SourceSettings& settings, const Budget& disk) {
    return open({settings}, disk).reader;
}

OpenedSource draft_source(const SourceSettings& settings) {
    return open({settings, true}, TierSettings().disk);
}

}  // namespace feedscope
