#include "feedscope/source/shards/kept_index.h"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <nlohmann/json.hpp>

#include "feedscope/base/files.h"
#include "feedscope/block/cid.h"

namespace feedscope {
namespace {

using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

// The format's number is part of the name, so a release with another makes its own.
std::filesystem::path index_file(const OpenFile& shard) {
    return user_cache_folder() / "shard-indexes" /
           Cid::of(fmt::format("1\n{}\n{}", shard.name(), shard.version())).to_string();
}

}  // namespace

bool has_kept_index(const OpenFile& shard) {
    std::error_code absent;
    return exists(index_file(shard), absent);
}

std::optional<std::vector<KeptMember>> load_kept_index(const OpenFile& shard) {
    GzipFile file(gzopen(index_file(shard).c_str(), "rbe"), gzclose);
    if (!file) return std::nullopt;
    std::string packed;
    std::array<char, 1 << 16> chunk{};
    int got = 0;
    while ((got = gzread(file.get(), chunk.data(), chunk.size())) > 0) packed.append(chunk.data(), got);
    if (got < 0 || gzdirect(file.get()) != 0 || gzclose(file.release()) != Z_OK) return std::nullopt;
    try {
        std::vector<KeptMember> members;
        for (const nlohmann::json& row : nlohmann::json::from_msgpack(packed)) {
            members.push_back({row.at(0), row.at(1), {row.at(2), row.at(3)}, row.at(4)});
            if (row.size() > 5) members.back().label = row.at(5).get_binary();
        }
        return members;
    } catch (const nlohmann::json::exception&) {
        return std::nullopt;
    }
}

void keep_index(const OpenFile& shard, std::span<const KeptMember> members) {
    nlohmann::json rows = nlohmann::json::array();
    for (const KeptMember& member : members) {
        rows.push_back(nlohmann::json::array(
            {member.name, member.link, member.range.offset, member.range.bytes, member.is_bare_picture}));
        if (member.label) rows.back().push_back(nlohmann::json::binary(*member.label));
    }
    const std::vector<std::uint8_t> packed = nlohmann::json::to_msgpack(rows);
    const std::filesystem::path place = index_file(shard);
    const std::string draft = fmt::format("{}.{}", place.string(), ::gettid());
    std::error_code failed;
    create_directories(place.parent_path(), failed);
    GzipFile file(gzopen(draft.c_str(), "wb1e"), gzclose);
    if (!file) return;
    const bool is_whole = gzfwrite(packed.data(), 1, packed.size(), file.get()) == packed.size();
    if (gzclose(file.release()) == Z_OK && is_whole) std::filesystem::rename(draft, place, failed);
    std::filesystem::remove(draft, failed);
}

}  // namespace feedscope
