#include "feedscope/source/shards/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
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

constexpr std::int64_t kChunk = 256 * kKiB;

// libarchive does not compare gzip's checksum, and zlib does.
void gunzip(const OpenFile& file, ScratchFile& scratch) {
    z_stream stream{};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
    std::vector<std::byte> input;
    std::vector<std::byte> output(kChunk);
    for (std::int64_t offset = 0;;) {
        if (stream.avail_in == 0) {
            stream.avail_in = static_cast<uInt>(file.read({offset, kChunk}, input).size());
            stream.next_in = reinterpret_cast<Bytef*>(input.data());
            offset += stream.avail_in;
        }
        stream.next_out = reinterpret_cast<Bytef*>(output.data());
        stream.avail_out = kChunk;
        const int status = inflate(&stream, Z_NO_FLUSH);
        scratch.check_room(kChunk - stream.avail_out);
        scratch.append(std::span(output).first(kChunk - stream.avail_out));
        if (status == Z_OK) continue;
        if (status == Z_BUF_ERROR) throw DataError(file.name(), "the file is cut short before its checksum");
        if (status != Z_STREAM_END)
            throw DataError(file.name(), "its gzip data is damaged, or fails its checksum");
        // Another stream may follow, or padding.
        std::array<std::uint8_t, 2> next{};
        file.read_at(offset - stream.avail_in, std::as_writable_bytes(std::span(next)));
        if (next[0] != 0x1F || next[1] != 0x8B) return;
        inflateReset(&stream);
    }
}

}  // namespace

struct ArchiveReader::Callbacks {
    static la_ssize_t read(archive* archive, void* reader, const void** bytes) {
        ArchiveReader& self = *static_cast<ArchiveReader*>(reader);
        // Small for a tar file, most of which is skipped over.
        const std::int64_t wanted = std::clamp<std::int64_t>(self.range_.bytes - self.position_, 0,
                                                             self.format_ == Format::Tar ? 8 * kKiB : kChunk);
        try {
            const std::span got = self.file_.read({self.range_.offset + self.position_, wanted}, self.input_);
            *bytes = got.data();
            self.position_ += std::ssize(got);
            return std::ssize(got);
        } catch (const DataError& error) {
            archive_set_error(archive, EIO, "%s", error.reason().c_str());
            return ARCHIVE_FATAL;
        }
    }

    static la_int64_t skip(archive* /*archive*/, void* reader, la_int64_t wanted) {
        ArchiveReader& self = *static_cast<ArchiveReader*>(reader);
        const std::int64_t bytes = std::clamp<std::int64_t>(self.range_.bytes - self.position_, 0, wanted);
        self.position_ += bytes;
        return bytes;
    }

    static la_int64_t seek(archive* /*archive*/, void* reader, la_int64_t offset, int from) {
        ArchiveReader& self = *static_cast<ArchiveReader*>(reader);
        const std::int64_t start = from == SEEK_CUR   ? self.position_
                                   : from == SEEK_END ? self.range_.bytes
                                                      : 0;
        if (offset < -start || offset > self.range_.bytes - start) return ARCHIVE_FATAL;
        return self.position_ = start + offset;
    }
};

ArchiveReader::ArchiveReader(const OpenFile& file, ByteRange range, Format format)
    : file_(file), range_(range), format_(format), archive_(archive_read_new(), archive_read_free) {
    if (!archive_) throw std::bad_alloc();
    if (range.bytes == 0) throw DataError(file.name(), "the file is empty");
    if (format == Format::Zip) {
        archive_read_support_format_zip_seekable(archive_.get());
        archive_read_set_seek_callback(archive_.get(), Callbacks::seek);
    } else if (format == Format::Tar) {
        archive_read_support_format_tar(archive_.get());
        archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
    } else {
        archive_read_support_format_raw(archive_.get());
        for (const auto support : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                                   archive_read_support_filter_zstd})
            support(archive_.get());
    }
    if (archive_read_open2(archive_.get(), this, nullptr, Callbacks::read, Callbacks::skip, nullptr) !=
        ARCHIVE_OK)
        refuse();
}

std::optional<ByteRange> ArchiveReader::decompress(const OpenFile& file,
                                                   std::optional<ScratchFile>& scratch) {
    std::array<char, 6> bytes{};
    file.read_at(0, std::as_writable_bytes(std::span(bytes)));
    const std::string_view start(bytes.data(), bytes.size());
    const bool is_gzip = start.starts_with("\x1F\x8B");
    const bool is_bzip2 = start.starts_with("BZh") && start.ends_with("1A");
    if (!is_gzip && !is_bzip2 &&
        !start.starts_with("\xFD"
                           "7zXZ") &&
        !start.starts_with("\x28\xB5\x2F\xFD") && start.substr(1, 3) != "\x2A\x4D\x18")
        return std::nullopt;
    if (!scratch) scratch.emplace(file.name());
    const std::int64_t offset = scratch->size();
    if (is_gzip) {
        gunzip(file, *scratch);
    } else {
        ArchiveReader stream(file, {0, file.size()}, Format::Compressed);
        archive_entry* entry = nullptr;
        if (archive_read_next_header(stream.archive_.get(), &entry) != ARCHIVE_OK) stream.refuse();
        stream.read_member([&](std::span<const std::byte> chunk) {
            scratch->check_room(std::ssize(chunk));
            scratch->append(chunk);
        });
    }
    return ByteRange{offset, scratch->size() - offset};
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
                             .link = text_of(archive_entry_hardlink(entry))};
        last_name_ = member.name;
        if (archive_entry_filetype(entry) == AE_IFLNK && member.link.empty())
            member.link =
                std::filesystem::path(member.name).parent_path() / text_of(archive_entry_symlink(entry));
        if ((archive_entry_filetype(entry) != AE_IFREG && member.link.empty()) || is_hidden(member.name))
            continue;
        if (member.bytes < 0) refuse();
        if (!lies_as_it_is() || archive_entry_sparse_count(entry) > 0 ||
            archive_entry_is_encrypted(entry) != 0)
            return member;

        const std::int64_t start = archive_filter_bytes(archive_.get(), 0);
        member.offset = range_.offset + start;
        if (member.bytes <= range_.bytes - start) return member;
        throw DataError(file_.name(), "the file is cut short inside " + member.name);
    }
}

// The read that finds the end is the one that checks the checksum.
std::int64_t ArchiveReader::read_member(const std::function<void(std::span<const std::byte>)>& take) {
    chunk_.resize(kChunk);
    std::int64_t bytes = 0;
    for (; const la_ssize_t got = archive_read_data(archive_.get(), chunk_.data(), chunk_.size());
         bytes += got) {
        if (got < 0) refuse();
        take(std::span(chunk_).first(got));
    }
    return bytes;
}

void ArchiveReader::verify(const ArchiveMember& member) {
    if (read_member([](std::span<const std::byte> /*chunk*/) {}) != member.bytes) refuse();
}

std::int64_t ArchiveReader::unpack(const ArchiveMember& member, ScratchFile& scratch) {
    scratch.check_room(member.bytes);
    const std::int64_t start = scratch.size();
    const auto append = [&](std::span<const std::byte> chunk) {
        if (scratch.size() - start + std::ssize(chunk) > member.bytes) refuse();
        scratch.append(chunk);
    };
    if (read_member(append) != member.bytes) refuse();
    return start;
}

bool ArchiveReader::end_is_marked() const {
    return archive_filter_bytes(archive_.get(), 0) > archive_read_header_position(archive_.get());
}

// libarchive passes over any zeros before a header, so that archives may be joined end to end.
void ArchiveReader::look_for_hole(bool is_at_end) {
    constexpr std::int64_t kBlock = 512;
    constexpr std::int64_t kEndMark = 2 * kBlock;
    constexpr std::int64_t kRecord = 20 * kBlock;
    const std::int64_t start = archive_read_header_position(archive_.get());
    const std::int64_t passed = archive_filter_bytes(archive_.get(), 0) - start;
    if (passed <= kBlock) return;
    // What was passed over may also be an extended header.
    std::int64_t zeros = is_at_end ? passed : 0;
    const auto is_zero = [](std::byte each) { return each == std::byte{0}; };
    while (zeros < passed &&
           std::ranges::all_of(file_.read({range_.offset + start + zeros, kBlock}, chunk_), is_zero))
        zeros += kBlock;
    if (zeros == 0) return;

    // A writer leaves the end mark as it is, or fills a record: as a rule 20 blocks, and with tar -b a power
    // of two.
    const std::int64_t size = start + zeros - archive_start_;
    const std::int64_t record = is_at_end ? std::max(std::min(size & -size, kMiB), kRecord) : kRecord;
    const bool fills_record =
        zeros < kEndMark + record && (is_at_end || (zeros > kEndMark && size % kRecord == 0));
    if (zeros != kEndMark && !fills_record) hole_ = {start, zeros};
    if (is_at_end || hole_) return;
    archive_start_ = start + zeros;
    ++joins_;
}

// Only its name for the format tells of a zip member's compression.
bool ArchiveReader::lies_as_it_is() const {
    return format_ == Format::Tar || text_of(archive_format_name(archive_.get())).ends_with("(uncompressed)");
}

void ArchiveReader::refuse() const {
    const std::string said = text_of(archive_error_string(archive_.get()));
    const std::string cause = said.empty() ? "" : fmt::format(" ({})", trimmed(said));
    if (last_name_.empty()) {
        throw DataError(file_.name(),
                        fmt::format("expected a {} file, found one that is cut short, damaged or of another "
                                    "format{}",
                                    format_ == Format::Zip ? "zip" : "tar", cause));
    }
    throw DataError(file_.name(),
                    fmt::format("the file is cut short or damaged in or after {}{}", last_name_, cause));
}

}  // namespace feedscope
