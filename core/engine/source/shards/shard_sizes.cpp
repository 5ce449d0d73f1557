#include "feedscope/source/shards/shard_sizes.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "feedscope/source/files/data_files.h"
#include "feedscope/store/opening.h"

namespace feedscope {
namespace {

using SizesByName = std::map<std::string, std::int64_t>;

// Empty for any other JSON.
SizesByName sizes_in(std::span<const std::byte> text) {
    using nlohmann::json;
    SizesByName sizes;
    try {
        const auto* const start = reinterpret_cast<const char*>(text.data());
        const json list = json::parse(start, start + text.size());
        if (list.contains("shardlist")) {
            for (const json& shard : list.at("shardlist"))
                sizes[std::filesystem::path(shard.at("url").get<std::string>()).filename()] =
                    shard.at("nsamples");
        } else if (list.contains("splits")) {
            for (const json& split : list.at("splits")) {
                for (std::size_t number = 0; const json& name : split.at("filenames"))
                    sizes[name] = split.at("shard_lengths").at(number++);
            }
        } else {
            sizes = list.get<SizesByName>();
        }
    } catch (const json::exception&) {
        return {};
    }
    return sizes;
}

}  // namespace

ShardSizes listed_shard_sizes(std::span<const std::string> shards) {
    constexpr std::int64_t kMostInAShard = 100'000'000;
    const std::filesystem::path folder = std::filesystem::path(shards.front()).parent_path();
    std::vector<std::pair<std::string, std::shared_ptr<const Transfer>>> lists;
    Opening opening;
    for (const char* name : {"sizes.json", "_info.json", "shardindex.json"}) {
        if (const std::string list = folder / name; !is_in_bucket(list) || is_file(list))
            lists.emplace_back(
                list, opening.store()->start_get(list, {0, ByteRange::kWhole}, RemoteStore::Use::Look));
    }
    for (const auto& [list, transfer] : lists) {
        if (transfer->await().status != 200) continue;
        SizesByName sizes = sizes_in(transfer->await().body);
        ShardSizes found{list};
        for (const std::filesystem::path shard : shards)
            found.samples.push_back(shard.parent_path() == folder ? sizes[shard.filename()] : 0);
        if (std::ranges::all_of(found.samples,
                                [](std::int64_t count) { return count > 0 && count <= kMostInAShard; }))
            return found;
    }
    return {};
}

}  // namespace feedscope
