#include "feedscope/source/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <new>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

// libarchive gives names in the thread's locale, and they are wanted as UTF-8 whatever the user's is.
class Utf8Locale {
public:
    Utf8Locale() : before_(::uselocale(utf8())) {}
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;
    ~Utf8Locale() { ::uselocale(before_); }

private:
    static locale_t utf8() {
        static const locale_t locale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        return locale;
    }

    locale_t before_;
};

std::string text_of(const char* text) {
    return text != nullptr ? text : "";
}

bool is_hidden(const std::filesystem::path& name) {
    return std::any_of(name.begin(), name.end(), [](const std::filesystem::path& part) {
        return part.native() != "." && part.native() != ".." && is_hidden_name(part.native());
    });
}

}  // namespace

ArchiveReader::ArchiveReader(const OpenFile& file, Format format)
    : file_(file), file_size_(file.size()), format_(format), archive_(archive_read_new(), archive_read_free) {
    if (!archive_) throw std::bad_alloc();
    if (file_size_ == 0) throw DataError(file.name(), "the file is empty");
    if (format == Format::Zip) {
        archive_read_support_format_zip_seekable(archive_.get());
    } else {
        archive_read_support_format_tar(archive_.get());
        archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
        for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                                   archive_read_support_filter_xz, archive_read_support_filter_zstd}) {
            support(archive_.get());
        }
    }
    // Small, since most of a plain tar file is skipped over.
    constexpr std::size_t kBlock = 8 * kKiB;
    if (archive_read_open_fd(archive_.get(), file.descriptor(), kBlock) != ARCHIVE_OK) refuse();
}

std::optional<ArchiveMember> ArchiveReader::next() {
    const Utf8Locale utf8;
    for (archive_entry* entry = nullptr;;) {
        const int status = archive_read_next_header(archive_.get(), &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF) refuse();
        if (format_ == Format::Tar && !hole_) look_for_hole(status == ARCHIVE_EOF);
        if (status == ARCHIVE_EOF) return std::nullopt;
        ArchiveMember member{.name = text_of(archive_entry_pathname(entry)),
                             .bytes = archive_entry_size(entry),
                             .same_as = text_of(archive_entry_hardlink(entry))};
        last_name_ = member.name;
        if (archive_entry_filetype(entry) != AE_IFREG && member.same_as.empty()) continue;
        if (is_hidden(member.name)) continue;
        if (member.bytes < 0) refuse();
        if (!lies_as_it_is() || archive_entry_sparse_count(entry) > 0 ||
            archive_entry_is_encrypted(entry) != 0)
            return member;

        member.offset = archive_filter_bytes(archive_.get(), 0);
        if (member.bytes <= file_size_ - *member.offset) return member;
        throw DataError(file_.name(), "the file is cut short inside " + member.name);
    }
}

std::int64_t ArchiveReader::unpack(const ArchiveMember& member, ScratchFile& scratch) {
    constexpr std::int64_t kChunk = 256 * kKiB;
    scratch.check_room(member.bytes);
    chunk_.resize(kChunk);
    const std::int64_t start = scratch.size();
    // The read that finds the end is the one that checks a zip member's checksum.
    while (const la_ssize_t got = archive_read_data(archive_.get(), chunk_.data(), chunk_.size())) {
        if (got < 0 || scratch.size() - start + got > member.bytes) refuse();
        scratch.append(std::span(chunk_).first(got));
    }
    if (scratch.size() - start != member.bytes) refuse();
    return start;
}

bool ArchiveReader::end_is_marked() const {
    return archive_filter_bytes(archive_.get(), 0) > archive_read_header_position(archive_.get());
}

// libarchive passes over any zeros before a header, so that archives may be joined end to end.
void ArchiveReader::look_for_hole(bool is_at_end) {
    constexpr std::int64_t kBlock = 512;
    constexpr std::int64_t kEndMark = 2 * kBlock;
    constexpr std::int64_t kUsualPadding = kEndMark + 19 * kBlock;  // fills a record of 20 blocks
    const std::int64_t start = archive_read_header_position(archive_.get());
    const std::int64_t end = archive_filter_bytes(archive_.get(), 0);
    if (end - start <= kUsualPadding) return;
    if (is_at_end) {
        // tar -b makes longer records, as a rule of a power of two.
        const std::int64_t record = std::min<std::int64_t>(end & -end, kMiB);
        if (end - start >= kEndMark + record) hole_ = {start, end - start};
    } else if (lies_as_it_is()) {
        // What was passed over may also be a long extended header.
        const std::span passed = file_.read({start, kUsualPadding + kBlock}, chunk_);
        if (std::all_of(passed.begin(), passed.end(), [](std::byte each) { return each == std::byte{0}; }))
            hole_ = {start, end - start - kBlock};
    }
}

// Only its name for the format tells of a zip member's compression.
bool ArchiveReader::lies_as_it_is() const {
    if (format_ == Format::Tar) return archive_filter_code(archive_.get(), 0) == ARCHIVE_FILTER_NONE;
    return text_of(archive_format_name(archive_.get())).ends_with("(uncompressed)");
}

void ArchiveReader::refuse() const {
    const std::string said = text_of(archive_error_string(archive_.get()));
    const std::string cause = said.empty() ? "" : fmt::format(" ({})", trimmed(said));
    if (last_name_.empty()) {
        throw DataError(file_.name(),
                        fmt::format("expected a {} file, found one that is cut short, damaged or of another "
                                    "format{}",
                                    format_ == Format::Tar ? "tar" : "zip", cause));
    }
    throw DataError(file_.name(),
                    fmt::format("the file is cut short or damaged in or after {}{}", last_name_, cause));
}

}  // namespace feedscope
