#pragma once
#include <filesystem>
#include <fstream>

#include "feedscope/block/shape.h"

namespace feedscope {

// Streams rows into a .npy file whose length is known only at the end. Every call may throw FileError.
class NpyWriter {
public:
    NpyWriter(std::filesystem::path file, ArrayType row);

    void append(const void* rows, std::int64_t count);

    // Until this is called the header says that the file has no rows.
    void finish();

private:
    void check() const;

    std::filesystem::path file_;
    ArrayType row_;
    std::int64_t rows_ = 0;
    std::ofstream out_;
};

// One array as a whole .npy file.
std::string npy_bytes(const ArrayType& type, const void* elements);

}  // namespace feedscope
