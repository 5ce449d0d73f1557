#include "feedscope/source/tokens/token_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/source/arrays/npy_format.h"

namespace feedscope {
namespace {

template <class Token>
void widen(const std::byte* stored, std::span<std::int64_t> out) {
    std::copy_n(reinterpret_cast<const Token*>(stored), out.size(), out.begin());
}

// Null unless tokens may have the dtype.
auto widener(Dtype dtype) -> decltype(&widen<int>) {
    switch (dtype) {
        case Dtype::UInt8: return widen<std::uint8_t>;
        case Dtype::UInt16: return widen<std::uint16_t>;
        case Dtype::UInt32: return widen<std::uint32_t>;
        case Dtype::Int16: return widen<std::int16_t>;
        case Dtype::Int32: return widen<std::int32_t>;
        case Dtype::Int64: return widen<std::int64_t>;
        default: return nullptr;
    }
}

TokenFile from_npy(const OpenFile& file) {
    const ArrayFormat format = read_npy_format(file, {0, file.size()}, file.name());
    if (widener(format.type.dtype) == nullptr || !format.type.shape.is_vector() || format.big_endian) {
        throw DataError(file.name(),
                        fmt::format("expected one dimension of little-endian whole numbers, found {}{}",
                                    format.type.to_string(), format.big_endian ? ", big-endian" : ""));
    }
    return {format.type.dtype, format.header_bytes, format.type.shape[0]};
}

// llm.c's files start with 256 int32: a mark for the dtype, a version and the number of tokens.
std::optional<TokenFile> from_llm_c(const OpenFile& file) {
    constexpr std::int32_t kNarrow = 20240520;
    constexpr std::int32_t kWide = 20240801;
    std::array<std::int32_t, 3> header{};
    file.read_at(0, std::as_writable_bytes(std::span(header)));
    if (header[0] != kNarrow && header[0] != kWide) return std::nullopt;
    return TokenFile{header[0] == kNarrow ? Dtype::UInt16 : Dtype::UInt32, kKiB, header[2]};
}

TokenFile without_header(const OpenFile& file, const std::string& name) {
    const std::optional<Dtype> dtype = dtype_named(name);
    if (!dtype || widener(*dtype) == nullptr)
        throw ConfigError(fmt::format(
            R"(source.dtype: expected one of whole numbers, such as "uint16", found "{}")", name));
    const std::int64_t bytes = file.size();
    if (bytes % size_of(*dtype) != 0) {
        throw DataError(file.name(),
                        fmt::format("expected whole {} tokens of {} bytes, found a file of {}; is "
                                    "source.dtype right?",
                                    name, size_of(*dtype), format_counted(bytes, "byte")));
    }
    return {*dtype, 0, bytes / size_of(*dtype)};
}

}  // namespace

TokenFile TokenFile::of(const OpenFile& file, const std::string& dtype) {
    const std::int64_t bytes = file.size();
    const std::optional<TokenFile> declared = starts_as_npy(file) ? from_npy(file) : from_llm_c(file);
    if (!declared) return without_header(file, dtype);
    if (const std::int64_t expected = declared->header_bytes + declared->tokens * size_of(declared->dtype);
        bytes != expected) {
        throw DataError(
            file.name(),
            fmt::format("expected {} for the header and its {}, found {}", format_counted(expected, "byte"),
                        format_counted(declared->tokens, "token"), format_count(static_cast<double>(bytes))));
    }
    return *declared;
}

bool TokenFile::read(const OpenFile& file, std::int64_t first, std::span<std::int64_t> out,
                     std::vector<std::byte>& scratch) const {
    const std::int64_t bytes = std::ssize(out) * size_of(dtype);
    const std::span<const std::byte> stored =
        file.read({header_bytes + first * size_of(dtype), bytes}, scratch);
    if (std::ssize(stored) != bytes) return false;
    widener(dtype)(stored.data(), out);
    return true;
}

Dtype TokenFile::likely_dtype(const OpenFile& file) const {
    constexpr std::int64_t kLookedAt = 4096;
    constexpr std::int64_t kFewest = 16;
    constexpr std::int64_t kLargestVocabulary = std::int64_t{1} << 21;
    std::vector<std::int64_t> first(std::min(tokens, kLookedAt));
    std::vector<std::byte> scratch;
    if (header_bytes > 0 || tokens < kFewest || !read(file, 0, first, scratch)) return dtype;
    // The largest token at each place of four. Those that are a wider token's upper part stay near zero.
    std::array<std::int64_t, 4> largest{};
    for (std::size_t i = 0; i < first.size(); ++i) largest[i % 4] = std::max(largest[i % 4], first[i]);
    const std::int64_t even = std::max(largest[0], largest[2]);
    const std::int64_t odd = std::max(largest[1], largest[3]);
    if (size_of(dtype) > 2 && std::max(even, odd) >= kLargestVocabulary) return Dtype::UInt16;
    const bool has_upper_parts =
        even > 0 && (odd == 0 || (odd < kLargestVocabulary >> 16 && even > 1024 * odd));
    if (!has_upper_parts || tokens % 2 != 0 || size_of(dtype) == 8) return dtype;
    if (size_of(dtype) == 1) return Dtype::UInt16;
    return size_of(dtype) == 4 || (largest[2] == 0 && tokens % 4 == 0) ? Dtype::Int64 : Dtype::UInt32;
}

}  // namespace feedscope
