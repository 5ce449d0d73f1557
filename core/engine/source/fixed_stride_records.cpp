#include "feedscope/source/fixed_stride_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

// Reading over a gap this small costs less than another system call.
constexpr std::int64_t kLargestGap = 2 * kKiB;
// What is read together and then copied apart stays in the processor's cache.
constexpr std::int64_t kLargestSpan = 256 * kKiB;

struct Request {
    std::int64_t index;
    std::byte* out;
};

}  // namespace

FixedStrideRecords::FixedStrideRecords(const std::filesystem::path& file, std::int64_t record_bytes,
                                       std::int64_t header_bytes)
    : file_(std::make_shared<const OpenFile>(file)),
      version_(file_version(file)),
      record_bytes_(record_bytes),
      header_bytes_(header_bytes) {
    if (record_bytes < 1 || header_bytes < 0) {
        throw ConfigError(fmt::format("{}: cannot read records of {} bytes after a header of {}",
                                      file_->name(), record_bytes, header_bytes));
    }
    const std::int64_t bytes = file_->size();
    if (bytes < header_bytes) {
        throw DataError(file_->name(),
                        fmt::format("expected a header of {}, found a file of {}",
                                    format_counted(header_bytes, "byte"), format_counted(bytes, "byte")));
    }
    size_ = (bytes - header_bytes) / record_bytes;
    if (const std::int64_t extra = (bytes - header_bytes) % record_bytes; extra != 0) {
        const std::string header =
            header_bytes > 0 ? " after a header of " + format_counted(header_bytes, "byte") : "";
        throw DataError(
            file_->name(),
            fmt::format("expected whole records of {}{}, found a file of {}: {} and {} more",
                        format_counted(record_bytes, "byte"), header, format_counted(bytes, "byte"),
                        format_counted(size_, "record"), format_counted(extra, "byte")));
    }
}

FixedStrideRecords::FixedStrideRecords(std::shared_ptr<const OpenFile> file, ByteRange range,
                                       std::int64_t record_bytes)
    : file_(std::move(file)),
      version_(file_->version()),
      record_bytes_(record_bytes),
      header_bytes_(range.offset),
      size_(range.bytes / record_bytes) {}

std::string FixedStrideRecords::origin(std::int64_t index) const {
    return fmt::format("{}[{}]", file(), index);
}

Piece FixedStrideRecords::piece_of(std::int64_t index) const {
    return {file_, {header_bytes_ + index * record_bytes_, record_bytes_}};
}

std::vector<std::byte> FixedStrideRecords::read(std::int64_t index) const {
    std::vector<std::byte> record(record_bytes_);
    read_many({&index, 1}, record.data(), record_bytes_);
    return record;
}

void FixedStrideRecords::read_many(std::span<const std::int64_t> indices, std::byte* out,
                                   std::int64_t stride) const {
    read_parts(indices, {0, record_bytes_}, out, stride);
}

void FixedStrideRecords::read_parts(std::span<const std::int64_t> indices, Part part, std::byte* out,
                                    std::int64_t stride) const {
    if (part.offset < 0 || part.bytes < 1 || part.bytes > record_bytes_ - part.offset) {
        throw std::out_of_range(fmt::format("{}: a record of {} bytes has no {} bytes at {}", file(),
                                            record_bytes_, part.bytes, part.offset));
    }
    for (const std::int64_t index : indices) {
        if (index >= 0 && index < size_) continue;
        throw std::out_of_range(
            fmt::format("{}: the file has {}", origin(index), format_counted(size_, "record")));
    }
    if (indices.size() == 1) return read_from(indices.front(), part.offset, std::span(out, part.bytes));

    std::vector<Request> requests(indices.size());
    for (std::int64_t i = 0; i < std::ssize(indices); ++i) requests[i] = {indices[i], out + i * stride};
    if (!std::is_sorted(indices.begin(), indices.end())) {
        std::sort(requests.begin(), requests.end(), [](Request a, Request b) { return a.index < b.index; });
    }
    const auto distance = [&](auto from, auto to) { return (to->index - from->index) * record_bytes_; };

    std::vector<std::byte> span;
    for (auto first = requests.begin(); first != requests.end();) {
        // A run that lies in `out` as it does in the file goes straight there, however long it is.
        bool is_direct = true;
        auto last = first;
        for (auto next = last + 1; next != requests.end(); last = next++) {
            const bool follows = distance(last, next) == part.bytes && next->out == last->out + part.bytes;
            if (is_direct && follows) continue;
            if (distance(last, next) - part.bytes > kLargestGap) break;
            if (distance(first, next) + part.bytes > kLargestSpan) break;
            is_direct = false;
        }
        const std::int64_t bytes = distance(first, last) + part.bytes;
        if (!is_direct && std::ssize(span) < bytes) span.resize(bytes);
        read_from(first->index, part.offset, std::span(is_direct ? first->out : span.data(), bytes));
        for (auto each = first; !is_direct && each <= last; ++each)
            std::memcpy(each->out, &span[distance(first, each)], part.bytes);
        first = last + 1;
    }
}

void FixedStrideRecords::read_from(std::int64_t index, std::int64_t offset, std::span<std::byte> out) const {
    const std::int64_t got = file_->read_at(header_bytes_ + index * record_bytes_ + offset, out);
    if (got == std::ssize(out)) return;
    throw DataError(origin(index + (offset + got) / record_bytes_),
                    fmt::format("the file has shrunk since it was opened: expected {}, found {}",
                                format_counted(header_bytes_ + size_ * record_bytes_, "byte"),
                                format_counted(file_->size(), "byte")));
}

}  // namespace feedscope
