#include "feedscope/session/source_file.h"

#include <sys/stat.h>
#include <zlib.h>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"

namespace feedscope {

std::optional<SourceFile> read_source_file(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > 4 * kMiB)
        return std::nullopt;
    try {
        SourceFile file{read_file(path)};
        file.checksum = static_cast<std::uint32_t>(
            crc32_z(0, reinterpret_cast<const Bytef*>(file.text.data()), file.text.size()));
        file.written_at =
            static_cast<double>(status.st_mtim.tv_sec) + 1e-9 * static_cast<double>(status.st_mtim.tv_nsec);
        return file;
    } catch (const FileError&) {
        return std::nullopt;
    }
}

}  // namespace feedscope
