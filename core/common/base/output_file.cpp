#include "feedscope/base/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// An output is marked in the nanoseconds of its date, which works for every format and is lost with any
// change. Where a file system drops them, the file needs `force`.
std::int64_t mark_for(const struct stat& status) {
    const std::uint64_t mixed =
        (static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 31 + status.st_size) * 0x9E3779B97F4A7C15;
    return static_cast<std::int64_t>((mixed >> 16) % 999'999'999) + 1;
}

void mark(const fs::path& file) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) return;
    // Within the present second, the date might lie in the future.
    --status.st_mtim.tv_sec;
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {status.st_mtim.tv_sec, mark_for(status)}}};
    utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

}  // namespace

void refuse_input(const fs::path& file, const OutputRules& rules) {
    std::error_code absent;
    if (std::ranges::any_of(rules.inputs,
                            [&](const fs::path& each) { return equivalent(each, file, absent); }))
        throw FileError(fmt::format("cannot write {}: it is an input; choose another name", file.string()));
    if (rules.is_data && rules.is_data(file)) {
        throw FileError(fmt::format("cannot write {}: it {} part of the data; choose another place",
                                    file.string(), exists(file, absent) ? "is" : "would become"));
    }
}

bool needs_force(const fs::path& file) {
    struct stat status {};
    std::error_code absent;
    if (::stat(file.c_str(), &status) != 0) return is_symlink(file, absent);
    return S_ISREG(status.st_mode) && status.st_mtim.tv_nsec != mark_for(status);
}

void check_output(const fs::path& file, const OutputRules& rules) {
    refuse_input(file, rules);
    if (rules.force || !needs_force(file)) return;
    throw FileError(fmt::format(
        "{} exists, and is not as Feedscope wrote it; choose another name, or replace it with --force",
        file.string()));
}

void create_draft(const fs::path& draft, const fs::path& file, Readers readers) {
    struct stat old {};
    const bool replaces = ::stat(file.c_str(), &old) == 0;
    const int made = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                            replaces || readers == Readers::Owner ? 0600 : 0666);
    if (made < 0) throw FileError(fmt::format("cannot write {}: {}", file.string(), system_reason()));
    // What one group was allowed must not pass to another.
    if (replaces) fchmod(made, (old.st_mode & (fchown(made, -1, old.st_gid) == 0 ? 0777 : 0707)) | 0600);
    close(made);
}

OutputFile::OutputFile(const fs::path& file, const OutputRules& rules, Readers readers)
    : name_(file), target_(file), draft_(file) {
    check_output(file, rules);
    std::error_code absent;
    if (exists(file, absent)) {
        if (access(file.c_str(), W_OK) != 0) fail();
        if (!is_regular_file(file)) return;
        target_ = canonical(file);
    }
    make_folder(target_.parent_path());
    draft_ = target_.parent_path() / fmt::format(".feedscope-{:x}-{}", std::random_device()(),
                                                 target_.filename().native().substr(0, 200));
    create_draft(draft_, file, readers);
}

OutputFile::~OutputFile() {
    if (draft_ != target_) unlink(draft_.c_str());
}

void OutputFile::fail() const {
    throw FileError(fmt::format("cannot write {}: {}", name_.string(), system_reason()));
}

void OutputFile::write(const std::function<void(std::ostream&)>& content) const {
    std::ofstream out(draft_, std::ios::binary);
    if (out) content(out);
    if (out) out.close();
    if (!out) fail();
}

void OutputFile::write(std::string_view bytes) const {
    write([&](std::ostream& out) { out << bytes; });
}

void OutputFile::publish() {
    if (draft_ == target_) return;
    mark(draft_);
    if (std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
    draft_ = target_;
}

void write_output(const fs::path& file, const OutputRules& rules, Readers readers, std::string_view bytes) {
    OutputFile output(file, rules, readers);
    output.write(bytes);
    output.publish();
}

}  // namespace feedscope
