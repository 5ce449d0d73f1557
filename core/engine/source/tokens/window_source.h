#pragma once
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// The base of sources that are one long run of tokens in a file. Sample i's `input` is the `length` tokens
// from i × length on, and its `target` is those one token later.
class WindowSource : public SampleReader {
public:
    std::int64_t size() const noexcept final { return size_; }
    const SampleLayout& layout() const noexcept final { return layout_; }
    std::string origin(std::int64_t index) const final;
    void read(std::int64_t index, SampleBuffer& buffer) const final;

protected:
    WindowSource(const std::string& file, std::int64_t length);

    const OpenFile& file() const noexcept { return file_; }
    // Of the file when it was opened, and the length.
    const std::string& version() const noexcept { return version_; }

    // Sets the size. Throws DataError if the file is too short for one window; `noun` is for that message.
    void cut_into_windows(std::int64_t tokens, std::string_view noun);

private:
    // Fills `out` with the tokens from `first` on. Returns false if the file no longer has them. Throws
    // DataError, whose reason is given the window's origin.
    virtual bool read_tokens(std::int64_t first, std::span<std::int64_t> out,
                             std::vector<std::byte>& scratch) const = 0;

    OpenFile file_;
    std::string version_;
    std::int64_t length_;
    std::int64_t size_ = 0;
    SampleLayout layout_;
};

}  // namespace feedscope
