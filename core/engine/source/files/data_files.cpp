#include "feedscope/source/files/data_files.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/url.h"
#include "feedscope/store/opening.h"

namespace feedscope {
namespace {

std::vector<std::string> some_entries(const std::string& folder,
                                      const std::function<bool(const FolderEntry&)>& is_wanted) {
    std::vector<std::string> names;
    try {
        for_each_entry(folder, [&](const FolderEntry& entry) {
            if (is_wanted(entry)) names.emplace_back(entry.name);
            return true;
        });
    } catch (const DataError&) {
        return {};
    }
    std::ranges::sort(names);
    return names;
}

}  // namespace

bool FolderEntry::is_link() const noexcept {
    return type == DT_LNK;
}

bool FolderEntry::is_folder() const noexcept {
    if (type != DT_LNK && type != DT_UNKNOWN) return type == DT_DIR;
    struct stat status {};
    return ::fstatat(folder, name.data(), &status, 0) == 0 && S_ISDIR(status.st_mode);
}

bool for_each_entry(const std::string& folder, const std::function<bool(const FolderEntry&)>& visit) {
    if (is_url(folder)) {
        Opening opening;
        return std::ranges::all_of(opening.listing_of(folder), [&](const ListedObject& entry) {
            const unsigned char type = entry.is_folder ? DT_DIR : DT_REG;
            return is_hidden_name(entry.name) || visit({entry.name, type, -1});
        });
    }
    // std::filesystem would parse every entry's whole path, which takes several times as long.
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
    while (listing) {
        errno = 0;
        const dirent* entry = ::readdir(listing.get());
        if (entry == nullptr && errno == 0) return true;
        if (entry == nullptr) break;
        const std::string_view name = entry->d_name;
        if (is_hidden_name(name)) continue;
        if (!visit({name, entry->d_type, ::dirfd(listing.get())})) return false;
    }
    throw DataError(folder, "cannot list the folder: " + system_reason());
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
    return some_entries(folder, [](const FolderEntry& /*entry*/) { return true; });
}

std::vector<std::string> subfolders_of(const std::filesystem::path& folder) {
    return some_entries(folder, &FolderEntry::is_folder);
}

std::span<const std::byte> read_data_file(const std::string& file, std::vector<std::byte>& memory,
                                          std::int64_t most) {
    const OpenFile open(file);
    return open.read({0, most == ByteRange::kWhole ? most : std::min(open.size(), most)}, memory);
}

bool is_folder(const std::filesystem::path& path) {
    std::error_code ignored;
    return is_url(path.native()) ? Opening().is_folder(path) : std::filesystem::is_directory(path, ignored);
}

bool is_file(const std::filesystem::path& path) {
    std::error_code ignored;
    return is_url(path.native()) ? Opening().is_object(path)
                                 : std::filesystem::is_regular_file(path, ignored);
}

bool is_there(const std::filesystem::path& path) {
    std::error_code ignored;
    return is_url(path.native()) ? is_folder(path) || is_file(path) : std::filesystem::exists(path, ignored);
}

std::unique_ptr<TextReader> open_text(const std::string& file) {
    if (!is_url(file)) return std::make_unique<TextReader>(file);
    std::vector<std::byte> memory;
    const std::span<const std::byte> bytes = read_data_file(file, memory);
    return std::make_unique<TextReader>(
        file, std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

}  // namespace feedscope
