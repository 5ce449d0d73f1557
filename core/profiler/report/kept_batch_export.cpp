#include "feedscope/report/kept_batch_export.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "feedscope/base/text.h"
#include "feedscope/block/npy_writer.h"
#include "feedscope/block/value_at.h"

namespace feedscope {
namespace {

// `taken` is in lower case, since some file systems ignore case.
std::string file_name_for(std::string name, std::set<std::string>& taken) {
    constexpr std::size_t kLongest = 100;
    name.resize(std::min(name.size(), kLongest));
    const auto is_unsafe = [](char c) {
        return !(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') && !(c >= '0' && c <= '9') && c != '-' &&
               c != '.';
    };
    std::ranges::replace_if(name, is_unsafe, '_');
    if (name.empty()) name = "field";
    if (name[0] == '.' || name[0] == '-') name[0] = '_';
    std::string file = name + ".npy";
    for (int number = 2; !taken.insert(lower_case(file)).second; ++number)
        file = fmt::format("{}_{}.npy", name, number);
    return file;
}

std::string npy_of(const TensorBlock& field) {
    if (field.dtype() != Dtype::BFloat16) return npy_bytes(field.metadata().type, field.bytes().data());
    std::vector<float> values(field.shape().element_count());
    for (std::int64_t index = 0; float& value : values)
        value = value_at<float>(Dtype::BFloat16, field.bytes().data(), index++);
    return npy_bytes({Dtype::Float32, field.shape()}, values.data());
}

}  // namespace

std::vector<std::string> export_kept_batch(const KeptBatch& batch, const std::filesystem::path& folder,
                                           const OutputRules& rules) {
    std::deque<OutputFile> outputs;
    std::vector<std::string> files;
    const auto write = [&](std::string name, std::string_view bytes) {
        outputs.emplace_back(folder / files.emplace_back(std::move(name)), rules, Readers::Owner)
            .write(bytes);
    };
    std::vector<std::int64_t> keys;
    std::string origins;
    for (const KeptRow& row : batch.rows) {
        keys.insert(keys.end(), {row.key.sample, row.key.repeat});
        // A line break in a file's name must not shift the lines after it.
        for (const char c : row.origin) origins += c == '\n' || c == '\r' ? '?' : c;
        origins += '\n';
    }
    write("keys.npy", npy_bytes({Dtype::Int64, {std::ssize(batch.rows), 2}}, keys.data()));
    std::set<std::string> taken{"keys.npy"};
    for (const TensorBlock& field : batch.fields)
        write(file_name_for(field.metadata().name.value_or(""), taken), npy_of(field));
    write("origins.txt", origins);
    for (OutputFile& output : outputs) output.publish();
    return files;
}

}  // namespace feedscope
