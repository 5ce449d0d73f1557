#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/arrays/stored_array.h"

// The file is the length of a JSON header, that header, and the arrays' elements.
namespace feedscope {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t kLengthBytes = 8;
constexpr std::int64_t kLargestHeader = 16 * kMiB;

// In the order of Dtype's enumerators.
constexpr std::array<std::string_view, kDtypeFacts.size()> kDtypeCodes{
    "F32", "F16", "F64", "BF16", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "BOOL"};

std::int64_t header_length(const OpenFile& file) {
    struct {
        std::uint64_t length = 0;
        char first = 0;
    } start;
    file.read_at(0, std::as_writable_bytes(std::span(&start, 1)).first(kLengthBytes + 1));
    if (start.first != '{') {
        throw DataError(file.name(), file.size() == 0 ? "expected a .safetensors file, found an empty one"
                                                      : "expected a .safetensors file, found something else");
    }
    if (start.length > kLargestHeader) {
        throw DataError(file.name(), fmt::format("expected a header of at most {}, found one of {} bytes",
                                                 format_bytes(kLargestHeader), start.length));
    }
    const auto length = static_cast<std::int64_t>(start.length);
    if (kLengthBytes + length > file.size())
        throw DataError(file.name(), "the file is cut short inside its header");
    return length;
}

Json read_header(const OpenFile& file, std::int64_t length) {
    std::string text(length, '\0');
    file.read_at(kLengthBytes, std::as_writable_bytes(std::span(text)));
    Json header = Json::parse(text, nullptr, false);
    if (!header.is_object()) throw DataError(file.name(), "its header is damaged: it is not JSON");
    header.erase("__metadata__");
    if (header.size() > kMostFields) {
        throw DataError(file.name(),
                        fmt::format("expected at most {} arrays, found {}", kMostFields, header.size()));
    }
    return header;
}

std::vector<std::int64_t> sizes_in(const Json& entry, const char* key, const std::string& origin) {
    const auto list = entry.find(key);
    const auto is_size = [](const Json& item) {
        return item.is_number_unsigned() && item.get<std::int64_t>() >= 0;
    };
    if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size))
        throw DataError(origin, fmt::format("its header is damaged: expected a list of sizes as {}", key));
    return list->get<std::vector<std::int64_t>>();
}

Dtype dtype_in(const Json& entry, const std::string& origin) {
    constexpr std::size_t kLongestQuote = 24;
    const auto dtype = entry.find("dtype");
    const std::string code = dtype != entry.end() && dtype->is_string() ? dtype->get<std::string>() : "";
    const auto known = std::find(kDtypeCodes.begin(), kDtypeCodes.end(), code);
    if (known != kDtypeCodes.end()) return static_cast<Dtype>(known - kDtypeCodes.begin());
    throw DataError(origin, fmt::format("found an array of dtype {:?}; expected one of {}",
                                        code.substr(0, kLongestQuote), fmt::join(kDtypeCodes, ", ")));
}

ArrayFormat format_of(const Json& entry, ByteRange elements, const std::string& origin) {
    const ArrayType type{dtype_in(entry, origin), array_shape(sizes_in(entry, "shape", origin), origin)};
    const std::vector<std::int64_t> ends = sizes_in(entry, "data_offsets", origin);
    if (ends.size() != 2 || ends[1] - ends[0] != type.bytes()) {
        throw DataError(origin, fmt::format("its header is damaged: data_offsets do not span the {} of {}",
                                            format_counted(type.bytes(), "byte"), type.to_string()));
    }
    if (ends[1] > elements.bytes) {
        throw DataError(origin, fmt::format("the file is cut short: it ends {} before this array does",
                                            format_counted(ends[1] - elements.bytes, "byte")));
    }
    return {.type = type, .header_bytes = elements.offset + ends[0]};
}

}  // namespace

std::vector<StoredArray> arrays_in_safetensors(const std::shared_ptr<const OpenFile>& file,
                                               const ArrayChoice& choose) {
    const std::int64_t length = header_length(*file);
    const ByteRange elements{kLengthBytes + length, file->size() - kLengthBytes - length};
    const Json header = read_header(*file, length);
    std::vector<StoredArray> arrays;
    std::vector<std::string> names;
    for (const auto& [name, entry] : header.items()) names.push_back(name);
    for (const std::string& name : choose(names)) {
        const std::string origin = array_origin(*file, name);
        arrays.push_back({name, origin, format_of(header.at(name), elements, origin), file});
    }
    return arrays;
}

}  // namespace feedscope
