#pragma once
#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "feedscope/base/url.h"
#include "feedscope/source/unicode_text.h"

namespace feedscope {

// Finds files as Windows and macOS do, whatever the letter case and however accents are stored.
class PathSpellings {
public:
    // `path` itself if it exists, or if no single file answers to it. Any thread may call it.
    std::string find(const std::filesystem::path& path) const {
        if (is_url(path.native()) || exists(path)) return path;
        std::filesystem::path found;
        for (const std::filesystem::path& part : path) {
            if (exists(found / part)) {
                found /= part;
                continue;
            }
            const Names& names = listing_of(found);
            const std::string wanted = folded(part.native());
            if (names.count(wanted) != 1) return path;
            found /= names.find(wanted)->second;
        }
        return found;
    }

private:
    using Names = std::multimap<std::string, std::string>;  // by their folded form

    static bool exists(const std::filesystem::path& path) { return ::access(path.c_str(), F_OK) == 0; }

    // A listing never changes once it is made.
    const Names& listing_of(const std::filesystem::path& folder) const {
        const std::lock_guard lock(mutex_);
        const auto [listing, is_new] = listings_.try_emplace(folder);
        std::error_code problem;  // opening the file reports it
        for (auto entry = is_new ? std::filesystem::directory_iterator(folder, problem)
                                 : std::filesystem::directory_iterator();
             entry != std::filesystem::directory_iterator(); entry.increment(problem)) {
            const std::string name = entry->path().filename();
            listing->second.emplace(folded(name), name);
        }
        return listing->second;
    }

    mutable std::mutex mutex_;
    mutable std::map<std::filesystem::path, Names> listings_;
};

}  // namespace feedscope
