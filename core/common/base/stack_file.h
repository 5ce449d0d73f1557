#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace feedscope {

// Arrays laid end to end in a file, one at a time, so the whole may be larger than RAM. The file's space is
// reserved at the start. It is mapped only to be read, since under a mapping a full disk or a
// file that is cut short is a signal and not an error. Every call may throw FileError.
class StackFile {
public:
    // Replaces `file`, with room for a header and then `capacity` bytes of elements.
    static StackFile in_file(const std::filesystem::path& file, std::int64_t header_bytes,
                             std::int64_t capacity);
    // In a file without a name, whose space comes back however the process ends.
    static StackFile in_folder(const std::filesystem::path& folder, std::int64_t capacity);

    StackFile(StackFile&&) noexcept = default;
    StackFile& operator=(StackFile&&) noexcept = default;

    // Throws LayoutError past the capacity.
    void append(std::span<const std::byte> elements);

    // Writes the header and cuts off the room that was not used. Throws LayoutError for a header of another
    // length.
    void finish(std::string_view header) &&;

    // What was appended, mapped for as long as the result lives.
    std::shared_ptr<std::byte> map() &&;

private:
    struct Mapping;
    StackFile(std::shared_ptr<Mapping> mapping, std::int64_t header_bytes, std::int64_t capacity);

    std::shared_ptr<Mapping> mapping_;
    std::int64_t header_bytes_;
    std::int64_t end_;  // of what is written, from the start of the file
};

}  // namespace feedscope
