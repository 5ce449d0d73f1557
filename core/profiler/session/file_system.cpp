#include "feedscope/session/file_system.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "feedscope/base/descriptors.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr auto kNetworkTypes = std::to_array<std::uint32_t>({
    0x00006969,  // NFS
    0x0000517B,  // SMB
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB 2 and 3
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x00C36400,  // Ceph
    0x19830326,  // BeeGFS
    0x01021997,  // 9p
    0x65735546,  // FUSE: sshfs, GlusterFS, JuiceFS, virtiofs, object stores
    0x5346414F,  // OpenAFS
    0x6B414653,  // the kernel's AFS
    0x73757245,  // Coda
    0x01161970,  // GFS2
    0x7461636F,  // OCFS2
    0xAAD7AAEA,  // PanFS
    0xBEEFDEAD,  // StorNext
    0xBACBACBC,  // VMware's shared folders
    0x786F4256,  // VirtualBox's
});

bool lies_on_network(const fs::path& file) {
    struct statfs facts {};
    const bool is_known =
        statfs(file.c_str(), &facts) == 0 || statfs((file.parent_path() / ".").c_str(), &facts) == 0;
    return is_known && is_network_type(static_cast<std::uint32_t>(facts.f_type));
}

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

bool is_network_type(std::uint32_t type) noexcept {
    return std::ranges::find(kNetworkTypes, type) != kNetworkTypes.end();
}

bool is_on_network(const fs::path& file) {
    const std::string_view choice = variable("FEEDSCOPE_FILE_SYSTEM");
    if (choice.empty()) return lies_on_network(fs::path(".") / file);
    if (choice != "network" && choice != "local")
        throw SessionError(fmt::format(R"(FEEDSCOPE_FILE_SYSTEM is "{}", not "network" or "local")", choice));
    return choice == "network";
}

fs::path make_local_file() {
    // /tmp comes last because it is often memory.
    std::vector<fs::path> folders{"/var/tmp", "/tmp"};
    if (!variable("TMPDIR").empty()) folders.emplace(folders.begin(), variable("TMPDIR"));
    std::ranges::stable_partition(folders, [](const fs::path& folder) { return !lies_on_network(folder); });
    for (const fs::path& folder : folders) {
        std::string name = folder / "feedscope-XXXXXX";
        if (const int made = mkostemp(name.data(), O_CLOEXEC); made >= 0) {
            close(made);
            return name;
        }
    }
    throw FileError(
        fmt::format("cannot make a temporary file: {}; set TMPDIR to a local folder", system_reason()));
}

Descriptor::Descriptor(fs::path file, int flags)
    : file_(std::move(file)), number_(open(file_.c_str(), flags | O_CLOEXEC, 0600)) {
    if (number_ < 0) fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

Descriptor::~Descriptor() {
    close(number_);
}

std::span<char> Descriptor::read(std::int64_t offset, std::span<char> buffer) const {
    const std::int64_t done = read_all_at(number_, offset, std::as_writable_bytes(buffer));
    if (done < 0) fail("read");
    return buffer.first(done);
}

void Descriptor::write(std::int64_t offset, std::span<const char> bytes) const {
    if (!write_all_at(number_, offset, std::as_bytes(bytes))) fail("write");
}

void Descriptor::flush() const {
    if (fdatasync(number_) != 0 && errno != EINVAL) fail("write");
}

void Descriptor::fail(const char* verb) const {
    throw FileError(fmt::format("cannot {} {}: {}", verb, file_.string(), system_reason()));
}

}  // namespace feedscope
