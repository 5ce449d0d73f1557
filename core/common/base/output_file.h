#pragma once
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string_view>
#include <vector>

// How every file that a user names is written. Each failure is a FileError that names the file.
namespace feedscope {

// What an output may replace. Without `force`, that is only an earlier output that nothing has changed since.
struct OutputRules {
    bool force = false;
    // These are never replaced, under any name.
    std::vector<std::filesystem::path> inputs;
    std::function<bool(const std::filesystem::path&)> is_data;
};

// Of a new file; a replaced one keeps its mode.
enum class Readers { Owner, Anyone };

void refuse_input(const std::filesystem::path& file, const OutputRules& rules);
bool needs_force(const std::filesystem::path& file);
// Both of the above, for a command to ask before it does its work.
void check_output(const std::filesystem::path& file, const OutputRules& rules);

// Makes an empty file that is to be renamed to `file`, with the mode that it must then have.
void create_draft(const std::filesystem::path& draft, const std::filesystem::path& file, Readers readers);

// Until publish(), and after any failure, what was at `file` is as it was. A link is followed.
class OutputFile {
public:
    // Checks the rules, and makes the folder.
    OutputFile(const std::filesystem::path& file, const OutputRules& rules, Readers readers);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    // Where to write; a device or a pipe is its own draft.
    const std::filesystem::path& draft() const noexcept { return draft_; }
    void write(const std::function<void(std::ostream&)>& content) const;
    void write(std::string_view bytes) const;
    void publish();

private:
    [[noreturn]] void fail() const;

    std::filesystem::path name_;
    std::filesystem::path target_;
    std::filesystem::path draft_;
};

void write_output(const std::filesystem::path& file, const OutputRules& rules, Readers readers,
                  std::string_view bytes);

}  // namespace feedscope
