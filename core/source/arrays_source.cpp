#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/fixed_stride_records.h"
#include "feedscope/source/npy_format.h"
#include "feedscope/source/row_reader.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

template <std::size_t kSize>
void swap_elements(std::byte* elements, std::int64_t count) {
    for (; count > 0; --count, elements += kSize) std::reverse(elements, elements + kSize);
}

void swap_bytes(std::byte* elements, const ArrayType& type) {
    const std::int64_t count = type.shape.element_count();
    if (size_of(type.dtype) == 2) swap_elements<2>(elements, count);
    if (size_of(type.dtype) == 4) swap_elements<4>(elements, count);
    if (size_of(type.dtype) == 8) swap_elements<8>(elements, count);
}

ArrayType row_of(const ArrayType& array) {
    const std::vector<std::int64_t>& dims = array.shape.dims();
    return {array.dtype, Shape(std::vector(dims.begin() + 1, dims.end()))};
}

// Throws DataError unless the file holds rows, and as many as its header says.
NpyFormat checked_format(const fs::path& path) {
    const OpenFile file(path);
    NpyFormat format = read_npy_format(file);
    const ArrayType& type = format.type;
    if (type.shape.is_scalar())
        throw DataError(file.name(), "expected rows along dimension 0, found a single number (rank 0)");
    if (type.bytes() == 0) {
        throw DataError(file.name(),
                        fmt::format("expected rows of numbers, found {} in an array of {}",
                                    type.shape[0] == 0 ? "no rows" : "empty rows", type.to_string()));
    }
    if (const std::int64_t row_bytes = type.bytes() / type.shape[0]; row_bytes > RowReader::kLargestSample) {
        throw DataError(file.name(),
                        fmt::format("expected rows of at most {}, found rows of {}",
                                    format_bytes(RowReader::kLargestSample), format_bytes(row_bytes)));
    }
    if (const std::int64_t found = file.size() - format.header_bytes; found != type.bytes()) {
        throw DataError(
            file.name(),
            fmt::format("{}: expected {} for {}, found {}",
                        found < type.bytes() ? "the file is cut short" : "there is data after the array",
                        format_counted(type.bytes(), "byte"), type.to_string(), format_count(found)));
    }
    // The two orders are the same bytes where rows have one element, or there is one row of one dimension.
    const std::vector<std::int64_t>& dims = type.shape.dims();
    if (*std::max_element(dims.begin(), dims.end()) == type.shape.element_count())
        format.fortran_order = false;
    return format;
}

// One .npy file. Its records are rows; in Fortran order, where a row is spread over the file, elements.
class NpyArray {
public:
    explicit NpyArray(const fs::path& file)
        : format_(checked_format(file)),
          row_(row_of(format_.type)),
          records_(file, format_.fortran_order ? size_of(row_.dtype) : row_.bytes(), format_.header_bytes) {}

    std::int64_t rows() const noexcept { return format_.type.shape[0]; }
    const ArrayType& row() const noexcept { return row_; }
    const FixedStrideRecords& records() const noexcept { return records_; }

    // In native byte order and C layout, row i at out + i × stride.
    void read(std::span<const std::int64_t> indices, std::byte* out, std::int64_t stride) const {
        if (format_.fortran_order) {
            read_by_columns(indices, out, stride);
        } else {
            records_.read_many(indices, out, stride);
        }
        if (!format_.big_endian) return;
        for (std::size_t i = 0; i < indices.size(); ++i, out += stride) swap_bytes(out, row_);
    }

private:
    // Where in a row of C layout the file's nth column belongs.
    std::int64_t place_of(std::int64_t column) const {
        std::int64_t place = 0;
        for (const std::int64_t dim : row_.shape.dims()) {
            place = place * dim + column % dim;
            column /= dim;
        }
        return place * size_of(row_.dtype);
    }

    void read_by_columns(std::span<const std::int64_t> indices, std::byte* out, std::int64_t stride) const {
        std::vector<std::int64_t> elements(indices.begin(), indices.end());
        try {
            for (std::int64_t column = 0; column < row_.shape.element_count(); ++column) {
                records_.read_many(elements, out + place_of(column), stride);
                for (std::int64_t& element : elements) element += rows();
            }
        } catch (const DataError& error) {
            // It named an element, and every row has one near it.
            throw DataError(records_.origin(indices.front()), error.reason());
        }
    }

    NpyFormat format_;
    ArrayType row_;
    FixedStrideRecords records_;
};

class ArraysSource final : public RowReader {
public:
    ArraysSource(const fs::path& path, SampleLayout layout, std::vector<NpyArray> arrays)
        : RowReader(std::move(layout)), name_(path.string()), arrays_(std::move(arrays)) {}

    std::int64_t size() const noexcept override { return arrays_.front().rows(); }

    std::string origin(std::int64_t index) const override {
        return arrays_[layout().main_field()].records().origin(index);
    }

    SourceIdentity identity() const override {
        std::string version = "arrays";
        for (std::size_t field = 0; field < arrays_.size(); ++field)
            version +=
                fmt::format(", {} {}", layout().fields[field].name, arrays_[field].records().version());
        return {name_, version};
    }

    void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                   SampleBuffer& /*scratch*/) const override {
        for (std::size_t field = 0; field < arrays_.size(); ++field)
            arrays_[field].read(indices, samples + offset_of(field), sample_bytes());
        for (std::size_t i = 0; i < indices.size(); ++i, samples += sample_bytes()) tidy(samples);
    }

private:
    void read_labels(std::size_t field, std::span<const std::int64_t> indices,
                     std::byte* labels) const override {
        arrays_[field].read(indices, labels, arrays_[field].row().bytes());
    }

    std::string name_;
    std::vector<NpyArray> arrays_;  // one for each field
};

std::string extension_of(const fs::path& file) {
    return lower_case(file.extension().string());
}

bool is_archive(const fs::path& file) {
    return extension_of(file) == ".npz" || extension_of(file) == ".safetensors";
}

bool is_named_as_arrays(const fs::path& file) {
    return extension_of(file) == ".npy" || is_archive(file);
}

// In byte order, but with the labels last, since steps and models act on the first field. Archives count
// only where there is nothing else.
std::vector<fs::path> array_files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    for_each_entry(folder.string(), [&](const FolderEntry& entry) {
        if (is_named_as_arrays(entry.name) && !entry.is_folder()) files.push_back(folder / entry.name);
        return true;
    });
    if (!std::all_of(files.begin(), files.end(), is_archive)) std::erase_if(files, is_archive);
    // A dump's keys are no field, so a dump can be read back.
    std::error_code ignored;
    if (fs::exists(folder / "origins.txt", ignored)) std::erase(files, folder / "keys.npy");
    std::sort(files.begin(), files.end());
    std::stable_partition(files.begin(), files.end(),
                          [](const fs::path& file) { return file.stem() != "label"; });
    return files;
}

bool recognises_arrays(const fs::path& path) {
    if (is_folder(path)) return !array_files_in(path).empty();
    return is_named_as_arrays(path) || (fs::is_regular_file(path) && starts_as_npy(OpenFile(path)));
}

std::shared_ptr<const SampleReader> open_arrays(const SourceSettings& settings) {
    const bool from_folder = is_folder(settings.path);
    const std::vector<fs::path> files =
        from_folder ? array_files_in(settings.path) : std::vector{settings.path};
    if (files.empty() || files.size() > kMostFields) {
        throw DataError(settings.path.string(),
                        fmt::format("expected 1 to {} .npy files, each a field of every sample, found {}",
                                    kMostFields, files.size()));
    }
    SampleLayout layout;
    std::vector<NpyArray> arrays;
    for (const fs::path& file : files) {
        if (is_archive(file)) {
            throw DataError(
                file.string(),
                fmt::format("{} files cannot be read yet; save each array as NAME.npy in one folder",
                            extension_of(file)));
        }
        const std::string name = from_folder ? file.stem().string() : "data";
        const std::string_view fault = layout.find(name) ? "another file has it" : field_name_fault(name);
        if (!fault.empty())
            throw DataError(file.string(), fmt::format("a field cannot have the name {:?}: {}", name, fault));

        const NpyArray& array = arrays.emplace_back(file);
        if (array.rows() != arrays.front().rows()) {
            throw DataError(
                file.string(),
                fmt::format("expected {}, as in {}, found {}", format_counted(arrays.front().rows(), "row"),
                            files.front().filename().string(), format_count(array.rows())));
        }
        layout.fields.push_back({name, array.row()});
    }
    return std::make_shared<ArraysSource>(settings.path, std::move(layout), std::move(arrays));
}

}  // namespace

const SourceFormat kArraysFormat{"arrays", "a .npy file, or a folder of them", recognises_arrays,
                                 open_arrays};

}  // namespace feedscope
