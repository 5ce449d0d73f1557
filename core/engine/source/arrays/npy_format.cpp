#include "feedscope/source/arrays/npy_format.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <optional>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/source/arrays/stored_array.h"

namespace feedscope {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::int64_t kLargestNpyHeader = 64 * kKiB;
constexpr std::size_t kLongestQuote = 24;  // of a header's text, in a message

std::string text_at(const OpenFile& file, std::int64_t offset, std::int64_t bytes) {
    std::string text(bytes, '\0');
    text.resize(file.read_at(offset, std::as_writable_bytes(std::span(text))));
    return text;
}

// By NumPy's letter for a kind of element.
std::string_view kind_of_array(std::string_view code) {
    if (code == "u8") return "a uint64 array";
    switch (code.empty() ? '\0' : code.front()) {
        case 'O': return "an object array";
        case 'V': return "a structured array";
        case 'S':
        case 'U': return "a string array";
        case 'c': return "a complex array";
        case 'M':
        case 'm': return "an array of dates or times";
        default: return "an array";
    }
}

// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
public:
    HeaderParser(const std::string& file, std::string_view text) : file_(file), rest_(text) {}

    ArrayFormat parse() {
        std::optional<std::string_view> descr;
        std::optional<bool> fortran_order;
        std::optional<Shape> shape;
        expect("{");
        take_items("}", [&] {
            const std::string_view key = take_string();
            expect(":");
            if (key == "descr") {
                if (take("[")) refuse_elements("a structured array");
                descr = take_string();
            } else if (key == "fortran_order") {
                fortran_order = take("True");
                if (fortran_order == false) expect("False");
            } else if (key == "shape") {
                shape = take_shape();
            } else {
                refuse("descr, fortran_order or shape", key);
            }
        });
        if (!descr || !fortran_order || !shape)
            throw DataError(file_, "its header is damaged: it lacks descr, fortran_order or shape");
        return {{dtype_for(*descr), *shape}, descr->starts_with('>'), *fortran_order};
    }

private:
    [[noreturn]] void refuse(std::string_view expected, std::string_view found) const {
        throw DataError(file_, fmt::format("its header is damaged: expected {}, found {:?}", expected,
                                           found.substr(0, kLongestQuote)));
    }
    [[noreturn]] void refuse_elements(std::string_view found) const {
        std::vector<std::string_view> names;
        for (const DtypeFacts& facts : kDtypeFacts) {
            if (!facts.npy.empty()) names.push_back(facts.name);
        }
        throw DataError(file_, fmt::format("found {}; expected one of {}", found, fmt::join(names, ", ")));
    }

    bool take(std::string_view token) {
        rest_ = trimmed(rest_);
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }
    void expect(std::string_view token) {
        if (!take(token)) refuse(token, rest_);
    }

    template <class TakeItem>
    void take_items(std::string_view closer, const TakeItem& take_item) {
        while (!take(closer)) {
            take_item();
            if (!take(",")) return expect(closer);
        }
    }

    std::string_view take_string() {
        for (const std::string_view quote : {"'", "\""}) {
            if (!take(quote)) continue;
            const std::string_view text = rest_.substr(0, rest_.find(quote));
            rest_.remove_prefix(text.size());
            expect(quote);
            return text;
        }
        refuse("a string", rest_);
    }

    Shape take_shape() {
        std::vector<std::int64_t> dims;
        expect("(");
        take_items(")", [&] {
            const auto [end, problem] = std::from_chars(rest_.begin(), rest_.end(), dims.emplace_back());
            if (problem != std::errc()) refuse("a size", rest_);
            rest_.remove_prefix(end - rest_.begin());
            take("L");  // as Python 2 wrote it
        });
        return array_shape(std::move(dims), file_);
    }

    Dtype dtype_for(std::string_view descr) const {
        const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
        for (std::size_t i = 0; i < kDtypeFacts.size(); ++i) {
            const std::string_view known = kDtypeFacts[i].npy;
            if (!known.empty() && known.substr(1) == code) return static_cast<Dtype>(i);
        }
        refuse_elements(fmt::format("{} of dtype {:?}", kind_of_array(code), descr.substr(0, kLongestQuote)));
    }

    const std::string& file_;
    std::string_view rest_;
};

// `text_in` gives a range of the file, which has `size` bytes.
ArrayFormat npy_format_of(const std::function<std::string(ByteRange)>& text_in, std::int64_t size,
                          const std::string& origin) {
    if (text_in({0, std::min(size, std::ssize(kMagic))}) != kMagic) {
        throw DataError(origin, size == 0 ? "expected a .npy file, found an empty one"
                                          : "expected a .npy file, found something else");
    }
    std::int64_t position = kMagic.size();
    const auto next = [&](std::int64_t bytes) {
        std::string text = text_in({position, std::min(bytes, size - position)});
        if (std::ssize(text) < bytes) throw DataError(origin, "the file is cut short inside its header");
        position += bytes;
        return text;
    };
    const auto next_number = [&](int bytes) {
        std::int64_t number = 0;
        std::memcpy(&number, next(bytes).data(), bytes);
        return number;
    };

    const std::int64_t major = next_number(1);
    const std::int64_t minor = next_number(1);
    if (major < 1 || major > 3 || minor != 0) {
        throw DataError(origin,
                        fmt::format("expected .npy version 1.0, 2.0 or 3.0, found {}.{}", major, minor));
    }
    const std::int64_t length = next_number(major == 1 ? 2 : 4);
    if (length > kLargestNpyHeader) {
        throw DataError(origin, fmt::format("expected a header of at most {}, found one of {}",
                                            format_bytes(kLargestNpyHeader), format_bytes(length)));
    }
    ArrayFormat format = HeaderParser(origin, next(length)).parse();
    format.header_bytes = position;
    check_array_bytes(format.type, size - position, origin);
    return format;
}

}  // namespace

bool starts_as_npy(const OpenFile& file) {
    return text_at(file, 0, kMagic.size()) == kMagic;
}

ArrayFormat read_npy_format(const OpenFile& file, ByteRange range, const std::string& origin) {
    return npy_format_of(
        [&](ByteRange part) { return text_at(file, range.offset + part.offset, part.bytes); }, range.bytes,
        origin);
}

ArrayFormat read_npy_format(std::span<const std::byte> file, const std::string& origin) {
    const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
    return npy_format_of([&](ByteRange part) { return std::string(text.substr(part.offset, part.bytes)); },
                         std::ssize(file), origin);
}

std::vector<StoredArray> arrays_in_npy(const std::shared_ptr<const OpenFile>& file,
                                       const ArrayChoice& choose) {
    choose({"data"});
    return {{"data", file->name(), read_npy_format(*file, {0, file->size()}, file->name()), file}};
}

}  // namespace feedscope
