#include "feedscope/base/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "feedscope/base/error.h"
#include "feedscope/base/url.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

fs::path folder_from(const char* variable, const fs::path& otherwise) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value != '\0' ? fs::path(value) : otherwise;
}

fs::path home_folder() {
    return folder_from("HOME", fs::temp_directory_path());
}

}  // namespace

std::string system_reason() {
    return std::generic_category().message(errno);
}

std::string read_file(const fs::path& file) {
    std::ifstream in(file, std::ios::binary);
    if (!in) throw FileError(fmt::format("cannot read {}: {}", file.string(), system_reason()));
    std::ostringstream bytes;
    bytes << in.rdbuf();
    return std::move(bytes).str();
}

void write_file(const fs::path& file, std::string_view bytes) {
    std::ofstream out(file, std::ios::binary);
    out.write(bytes.data(), std::ssize(bytes));
    if (out) out.close();
    if (!out) throw FileError(fmt::format("cannot write {}: {}", file.string(), system_reason()));
}

void make_folder(const fs::path& folder) {
    std::error_code problem;
    if (!folder.empty()) fs::create_directories(folder, problem);
    if (problem)
        throw FileError(fmt::format("cannot make the folder {}: {}", folder.string(), problem.message()));
}

fs::path resolve_path(const fs::path& typed, const fs::path& base) {
    if (is_url(typed.native())) return url_as_setting(typed.native());
    if (is_url(base.native()) && !typed.empty() && typed.is_relative() && *typed.begin() != "~") {
        const std::size_t root =
            std::min(base.native().find('/', base.native().find("//") + 2), base.native().size());
        return base.native().substr(0, root) + resolve_path(typed, "/" + base.native().substr(root)).native();
    }
    const bool from_home = !typed.empty() && *typed.begin() == "~";
    const fs::path whole =
        fs::absolute(from_home ? home_folder() / typed.lexically_relative("~") : base / typed)
            .lexically_normal();
    return whole.has_filename() ? whole : whole.parent_path();
}

std::int64_t free_bytes_at(fs::path folder) {
    std::error_code problem;
    while (!exists(folder, problem) && folder.has_relative_path()) folder = folder.parent_path();
    const fs::space_info room = space(folder, problem);
    return problem ? 0 : static_cast<std::int64_t>(room.available);
}

fs::path user_data_folder() {
    return folder_from("XDG_DATA_HOME", home_folder() / ".local/share") / "feedscope";
}

fs::path user_cache_folder() {
    return folder_from("XDG_CACHE_HOME", home_folder() / ".cache") / "feedscope";
}

}  // namespace feedscope
