#include "feedscope/script/stack_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "feedscope/session/file_system.h"

namespace feedscope {
namespace {

constexpr std::size_t kDeepest = 400;
constexpr std::size_t kFrameBytes = 128;
constexpr std::size_t kCodeBytes = 256;
constexpr std::size_t kLongestObject = 1 << 20;
// Of any Python object that has a length.
constexpr std::int64_t kObjectType = 8;
constexpr std::int64_t kObjectLength = 16;
constexpr std::int64_t kObjectRest = 32;

template <class Value = std::uintptr_t>
Value value_in(std::string_view bytes, std::int64_t offset) {
    Value value{};
    if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
    return value;
}

// Python keeps a byte of a file's name that is not UTF-8 as a surrogate.
void append_character(std::string& text, std::uint32_t code) {
    if (code < 0x80 || (0xDC80 <= code && code <= 0xDCFF)) return text.push_back(static_cast<char>(code));
    const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text.push_back(static_cast<char>(0xFF80 >> more | code >> 6 * more));
    for (int place = more - 1; place >= 0; --place)
        text.push_back(static_cast<char>(0x80 | (code >> 6 * place & 63)));
}

// Both give the lines between a function's first and that of the instruction at this byte.
std::int64_t lines_by_pairs(std::string_view table, std::int64_t offset) {
    std::int64_t lines = 0;
    for (std::size_t at = 0; at + 1 < table.size() && offset >= 0; at += 2) {
        offset -= value_in<std::uint8_t>(table, static_cast<std::int64_t>(at));
        const auto change = value_in<std::int8_t>(table, static_cast<std::int64_t>(at) + 1);
        if (change != INT8_MIN) lines += change;
    }
    return lines;
}

std::int64_t lines_by_locations(std::string_view table, std::int64_t offset) {
    std::int64_t lines = 0;
    for (std::int64_t at = 0; at < std::ssize(table) && offset >= 0; ++at) {
        const int first = value_in<std::uint8_t>(table, at);
        if (first < 128) continue;
        offset -= std::int64_t{2} * ((first & 7) + 1);
        const int form = first >> 3 & 15;
        if (form == 11 || form == 12) lines += form - 10;
        if (form != 13 && form != 14) continue;
        std::int64_t change = 0;
        for (int piece = 64, shift = 0; (piece & 64) != 0 && shift < 48; shift += 6) {
            piece = value_in<std::uint8_t>(table, ++at);
            change |= std::int64_t{piece & 63} << shift;
        }
        lines += (change & 1) != 0 ? -(change >> 1) : change >> 1;
    }
    return lines;
}

}  // namespace

bool PythonLayout::is_own(const std::string& file) const {
    const auto holds = [&](const std::string& folder) { return file.starts_with(folder); };
    const bool is_made_up = file.starts_with('<') && !file.starts_with("<ipython-input") && file != "<stdin>";
    return !is_made_up && file.find("/site-packages/") == std::string::npos &&
           file.find("/dist-packages/") == std::string::npos && std::ranges::none_of(library_folders, holds);
}

StackReader::StackReader(PythonLayout layout)
    : layout_(std::move(layout)), memory_(std::make_unique<Descriptor>("/proc/self/mem", O_RDONLY)) {}

StackReader::~StackReader() = default;

std::string StackReader::bytes_at(std::uintptr_t address, std::size_t size) const {
    std::string bytes(std::min(size, kLongestObject), '\0');
    bytes.resize(std::max<ssize_t>(
        pread(memory_->number(), bytes.data(), bytes.size(), static_cast<off_t>(address)), 0));
    return bytes;
}

std::string StackReader::text_at(std::uintptr_t address) const {
    const std::string head = bytes_at(address, kObjectRest + 4);
    const auto state = value_in<std::uint32_t>(head, kObjectRest);
    const std::size_t width = std::clamp(state >> 2 & 7, 1U, 4U);
    const std::string units =
        bytes_at(address + ((state & 64) != 0 ? layout_.ascii_text : layout_.other_text),
                 width * std::min<std::size_t>(value_in(head, kObjectLength), PATH_MAX));
    std::string text;
    for (std::size_t at = 0; at + width <= units.size(); at += width) {
        std::uint32_t code = 0;
        std::memcpy(&code, &units[at], width);
        if (code != 0) append_character(text, code);
    }
    return text;
}

const StackReader::Code* StackReader::code_at(std::uintptr_t address) {
    const std::string head = bytes_at(address, kCodeBytes);
    if (value_in(head, kObjectType) != layout_.code_type) return nullptr;
    const std::array parts{value_in(head, layout_.code_file), value_in(head, layout_.code_name),
                           value_in(head, layout_.code_lines)};
    Code& code = codes_[address];
    if (code.parts != parts) {
        const std::string file = text_at(parts[0]);
        code = {parts,
                {file, text_at(parts[1]), value_in<std::int32_t>(head, layout_.code_first_line),
                 layout_.is_own(file)},
                bytes_at(parts[2] + kObjectRest, value_in(bytes_at(parts[2], kObjectRest), kObjectLength))};
    }
    return &code;
}

std::optional<Stack> StackReader::read(std::uintptr_t thread_state, std::uintptr_t base) {
    std::uintptr_t frame = thread_state;
    for (const std::int64_t offset : layout_.to_frame)
        frame = value_in(bytes_at(frame + offset, sizeof frame), 0);
    // The frames first, since they change far sooner than their code.
    std::vector<std::pair<std::uintptr_t, std::int64_t>> places;
    for (;;) {
        const std::string bytes = frame != 0 && places.size() < kDeepest ? bytes_at(frame, kFrameBytes) : "";
        // A reference's lowest bits may be flags.
        const std::uintptr_t code = value_in(bytes, layout_.frame_code) & ~std::uintptr_t{7};
        if (bytes.empty() && base != 0) return std::nullopt;
        if (bytes.empty() || (base != 0 && code == base)) break;
        places.emplace_back(
            code, layout_.code_instructions == 0
                      ? std::int64_t{2} * value_in<std::int32_t>(bytes, layout_.frame_instruction)
                      : static_cast<std::int64_t>(value_in(bytes, layout_.frame_instruction) - code -
                                                  layout_.code_instructions));
        frame = value_in(bytes, layout_.frame_caller);
    }
    Stack stack;
    for (const auto& [address, offset] : places) {
        const Code* const code = code_at(address);
        if (code == nullptr || code->start.file == "<shim>") continue;
        if (code->start.file.starts_with(layout_.our_folder)) {
            if (base != 0 && stack.empty()) break;
            continue;
        }
        Frame& found = stack.emplace_back(code->start);
        found.line += layout_.code_instructions == 0 ? lines_by_pairs(code->lines, offset)
                                                     : lines_by_locations(code->lines, offset);
        found.line = std::clamp<std::int64_t>(found.line, 0, INT32_MAX);
    }
    std::ranges::reverse(stack);
    return stack;
}

std::string pack_stack(const Stack& stack) {
    std::string bytes;
    for (const auto& [file, function, line, is_own] : stack)
        bytes += fmt::format("{1}{0}{2}{0}{3:d}{4}{0}", '\0', file, function, is_own, line);
    return bytes;
}

Stack unpack_stack(std::string_view bytes) {
    const auto next = [&] {
        const std::string part(bytes.substr(0, bytes.find('\0')));
        bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
        return part;
    };
    Stack stack;
    while (!bytes.empty()) {
        Frame frame{next(), next()};
        const std::string rest = next();
        if (rest.size() < 2) break;
        frame.is_own = rest[0] == '1';
        frame.line = std::strtoll(&rest[1], nullptr, 10);
        stack.push_back(std::move(frame));
    }
    return stack;
}

}  // namespace feedscope
