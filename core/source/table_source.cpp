#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/path_spellings.h"
#include "feedscope/source/picture_files.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/table_rows.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// What manifests and tables of numbers have in common.
class TableSource : public SampleReader {
public:
    std::int64_t size() const noexcept final { return rows_.size; }
    const SampleLayout& layout() const noexcept final { return layout_; }
    std::int64_t class_count() const noexcept final { return rows_.labels ? rows_.labels->class_count : 0; }
    std::vector<std::string> class_names() const final {
        return rows_.labels ? rows_.labels->names : std::vector<std::string>();
    }
    std::vector<std::string> warnings() const final { return rows_.warnings; }
    std::string origin(std::int64_t index) const override { return fmt::format("{}[{}]", file_, index); }
    SourceIdentity identity() const final { return {file_, version_}; }

protected:
    TableSource(std::string file, std::string version, TableRows rows)
        : file_(std::move(file)), version_(std::move(version)), rows_(std::move(rows)) {
        layout_.fields.push_back(rows_.pictures.empty() ? Field{"features", {Dtype::Float32, {rows_.width}}}
                                                        : Field{"image", {Dtype::UInt8, {3}}, true});
        if (!rows_.labels) return;
        layout_.fields.push_back(label_field());
        if (rows_.labels->classes.empty()) layout_.fields.back().type.dtype = Dtype::Float32;
    }

    const std::string& file() const noexcept { return file_; }
    const TableRows& rows() const noexcept { return rows_; }

    void check_readable(std::int64_t index) const {
        if (const auto fault = rows_.faults.find(index); fault != rows_.faults.end())
            throw DataError(origin(index), fault->second);
    }

    // After the first field is in the buffer.
    void finish_sample(std::int64_t index, SampleBuffer& buffer) const {
        std::byte* sample = buffer.reserve(layout_.bytes_at(buffer.extent));
        std::byte* label = end_field(sample, layout_.fields.front().bytes_at(buffer.extent));
        if (!rows_.labels) return;
        if (!rows_.labels->classes.empty()) return write_label(label, rows_.labels->classes[index]);
        std::memcpy(label, &rows_.labels->measures[index], sizeof(float));
        end_field(label, sizeof(float));
    }

private:
    std::string file_;
    std::string version_;
    TableRows rows_;
    SampleLayout layout_;
};

class NumbersSource final : public TableSource {
public:
    NumbersSource(std::string file, std::string version, TableRows rows)
        : TableSource(std::move(file), std::move(version), std::move(rows)) {}

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        check_readable(index);
        const auto first = rows().features.begin() + index * rows().width;
        std::copy(first, first + rows().width,
                  reinterpret_cast<float*>(buffer.reserve(layout().bytes_at({}))));
        buffer.extent = {};
        buffer.decode_time = 0;
        finish_sample(index, buffer);
    }
};

class ManifestSource final : public TableSource {
public:
    ManifestSource(const SourceSettings& settings, std::string version, TableRows rows)
        : TableSource(settings.path, std::move(version), std::move(rows)),
          folder_(settings.path.parent_path()),
          short_side_(static_cast<std::int32_t>(settings.short_side)) {}

    std::string origin(std::int64_t index) const override {
        const std::string& written = rows().pictures[index].path;
        return written.empty() ? TableSource::origin(index) : spellings_.find(resolve_path(written, folder_));
    }

    Extent extent(std::int64_t index) const override {
        return with_picture(index,
                            [&](const std::string& path) { return picture_file_extent(path, short_side_); });
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        with_picture(index, [&](const std::string& path) {
            const std::span<const std::byte> encoded = read_data_file(path, buffer.encoded);
            const Nanoseconds start = now();
            decode_picture(encoded, path, short_side_, buffer);
            finish_sample(index, buffer);
            buffer.decode_time = now() - start;
        });
    }

    std::vector<std::string> files() const override {
        std::vector<std::string> files(size());
        for (std::int64_t index = 0; std::string & file : files) file = origin(index++);
        return files;
    }
    std::string version_of(std::int64_t index) const override { return with_picture(index, file_version); }

private:
    // An error also says where the table names the picture.
    template <class Use>
    std::invoke_result_t<Use, std::string> with_picture(std::int64_t index, Use use) const {
        check_readable(index);
        const std::string path = origin(index);
        try {
            return use(path);
        } catch (const DataError& error) {
            throw DataError(
                path, fmt::format("{} (line {} of {})", error.reason(), rows().pictures[index].line, file()));
        }
    }

    fs::path folder_;
    std::int32_t short_side_;
    PathSpellings spellings_;
};

bool recognises_table(const fs::path& path) {
    const std::string extension = lower_case(path.extension().string());
    return (extension == ".csv" || extension == ".tsv") && !is_folder(path);
}

std::shared_ptr<const SampleReader> open_table(const SourceSettings& settings) {
    std::string version = fmt::format("{}, label {:?}, short_side {}", file_version(settings.path),
                                      settings.label, settings.short_side);
    TableRows rows = TableRows::of(settings.path, settings.label);
    if (rows.pictures.empty())
        return std::make_shared<NumbersSource>(settings.path, std::move(version), std::move(rows));
    return std::make_shared<ManifestSource>(settings, std::move(version), std::move(rows));
}

}  // namespace

const SourceFormat kTableFormat{"table", "a .csv or .tsv file", recognises_table, open_table};

}  // namespace feedscope
