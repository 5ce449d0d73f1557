#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace feedscope {

struct ByteRange {
    // As `bytes`: to the end of a file whose size has not been asked.
    static constexpr std::int64_t kWhole = -1;

    std::int64_t offset = 0;
    std::int64_t bytes = 0;

    bool operator==(const ByteRange&) const = default;
};

class RemoteObject;

// A file that is read by position, here or on a server. Any thread may call it without locking. Every fault
// of the file is a DataError that names it; see HttpClient for those of a server.
class OpenFile {
public:
    // A path, or a URL, for which nothing is asked yet.
    explicit OpenFile(std::string file);
    explicit OpenFile(std::shared_ptr<const RemoteObject> object);
    // Takes the descriptor over.
    OpenFile(std::string name, int descriptor) noexcept : name_(std::move(name)), descriptor_(descriptor) {}
    // Stands for `original`, whose bytes, or some of them, are in that range of `holder`.
    OpenFile(const OpenFile& original, std::shared_ptr<const OpenFile> holder, ByteRange range);
    OpenFile(OpenFile&& other) noexcept;
    OpenFile& operator=(OpenFile&&) = delete;
    ~OpenFile();

    // Without what a URL may have of secrets.
    const std::string& name() const noexcept { return name_; }
    int descriptor() const noexcept { return descriptor_; }
    // Null for one on this machine.
    const RemoteObject* remote() const noexcept { return remote_.get(); }
    // As it is now. Refuses a folder.
    std::int64_t size() const;
    // When a local one was last written, in nanoseconds.
    std::int64_t modified() const;
    // Text that changes when the file is written or replaced, even by one of the same size and date.
    std::string version() const;

    // Returns how many bytes it read, which is fewer only at the end of the file.
    std::int64_t read_at(std::int64_t offset, std::span<std::byte> out) const;
    // The same into the start of `memory`, which only grows. Refuses more than kLargestRead.
    std::span<const std::byte> read(ByteRange range, std::vector<std::byte>& memory) const;
    void check_readable(std::int64_t bytes) const;
    // Has the system begin to read that range of a local one, and returns at once.
    void expect(ByteRange range) const noexcept;

    static constexpr std::int64_t kLargestRead = std::int64_t{2} << 30;

private:
    struct Copy;

    std::string name_;
    int descriptor_ = -1;
    std::shared_ptr<const RemoteObject> remote_;
    std::shared_ptr<const Copy> copy_;
};

// One stretch of a sample as it is stored.
struct Piece {
    std::shared_ptr<const OpenFile> file;
    ByteRange range;
};

// As OpenFile::version().
std::string file_version(const std::string& file);

}  // namespace feedscope
