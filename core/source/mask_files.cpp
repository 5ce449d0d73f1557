#include "feedscope/source/mask_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "feedscope/base/error.h"
#include "feedscope/source/picture_files.h"

namespace feedscope {
namespace {

// The path from `folder` on, without its extension.
std::string_view stem_below(const std::string& folder, std::string_view path) {
    path.remove_prefix(folder.size() + (folder.ends_with('/') ? 0 : 1));
    return path.substr(0, path.rfind('.'));
}

struct Match {
    std::vector<std::string> masks;
    std::vector<std::int64_t> pictures;
};
using Matches = std::unordered_map<std::string, Match>;

Matches masks_by_stem(const std::string& folder, const std::string& root) {
    Matches matches;
    PictureWalk masks([&](std::string path) {
        Match& match = matches[std::string(stem_below(folder, path))];
        match.masks.push_back(std::move(path));
        return true;
    });
    masks.avoid(root);
    masks.walk(folder);
    return matches;
}

Match* match_for(std::string_view stem, Matches& matches) {
    for (;; stem.remove_prefix(stem.find('/') + 1)) {
        if (const auto found = matches.find(std::string(stem)); found != matches.end()) return &found->second;
        if (stem.find('/') == std::string_view::npos) return nullptr;
    }
}

}  // namespace

MaskFiles::MaskFiles(const std::string& folder, const std::string& root,
                     std::span<const std::string> pictures)
    : masks_(pictures.size()) {
    Matches matches = masks_by_stem(folder, root);
    for (std::int64_t picture = 0; picture < std::ssize(pictures); ++picture) {
        const std::string_view stem = stem_below(root, pictures[picture]);
        if (Match* const match = match_for(stem, matches)) {
            match->pictures.push_back(picture);
        } else {
            faults_[picture] = fmt::format("it has no mask: expected {}.png in {}",
                                           stem.substr(stem.rfind('/') + 1), folder);
        }
    }
    if (faults_.size() == pictures.size()) {
        const std::string found =
            matches.empty() ? "no pictures" : "only others, such as " + matches.begin()->second.masks.front();
        throw DataError(folder, fmt::format("expected masks with the stems of the pictures, such as {}.png, "
                                            "found {}",
                                            stem_below(root, pictures.front()), found));
    }
    for (auto& [stem, match] : matches) {
        std::sort(match.masks.begin(), match.masks.end());
        for (const std::int64_t picture : match.pictures) {
            if (match.masks.size() > 1) {
                faults_[picture] =
                    fmt::format("expected one mask, found {}", fmt::join(match.masks, " and "));
            } else if (match.pictures.size() > 1) {
                faults_[picture] =
                    fmt::format("the mask {} could as well be that of {}", match.masks.front(),
                                pictures[match.pictures[match.pictures.front() == picture ? 1 : 0]]);
            } else {
                masks_[picture] = std::move(match.masks.front());
            }
        }
    }
}

const std::string& MaskFiles::mask_of(std::int64_t picture, const std::string& origin) const {
    if (const auto fault = faults_.find(picture); fault != faults_.end())
        throw DataError(origin, fault->second);
    return masks_[picture];
}

}  // namespace feedscope
