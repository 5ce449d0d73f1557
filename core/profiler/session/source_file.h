#pragma once
#include <cstdint>
#include <optional>
#include <string>

namespace feedscope {

// A file of code as it is on this machine now.
struct SourceFile {
    std::string text;
    std::uint32_t checksum = 0;  // as in FrameNode
    double written_at = 0;       // Unix time
};

// Empty unless it is a readable plain file of at most 4 MiB.
std::optional<SourceFile> read_source_file(const std::string& path);

}  // namespace feedscope
