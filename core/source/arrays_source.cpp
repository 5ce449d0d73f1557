#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <tuple>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/array_rows.h"
#include "feedscope/source/layout_warnings.h"
#include "feedscope/source/npy_format.h"
#include "feedscope/source/row_reader.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

struct ArraysFile {
    std::string_view extension;
    std::string_view signature;  // empty if it has none
    decltype(&arrays_in_npy) arrays_in;
};

constexpr std::array<ArraysFile, 3> kFiles{{
    {".npy", "\x93NUMPY", arrays_in_npy},
    {".npz", "PK\3\4", arrays_in_npz},
    {".safetensors", "", arrays_in_safetensors},
}};

constexpr std::string_view kStackThem =
    "save samples as one array, with np.stack(), or as members of a tar file";

// Arrays of one type that are many, or are numbered.
bool looks_like_samples(const SampleLayout& layout) {
    constexpr std::ptrdiff_t kFewestNumbered = 4;
    constexpr std::ptrdiff_t kFewestNamed = 16;
    const ArrayType& type = layout.fields.front().type;
    std::ptrdiff_t alike = 0;
    std::ptrdiff_t numbered = 0;
    for (const Field& field : layout.fields) {
        if (field.type != type) continue;
        ++alike;
        numbered += field.name.find_first_of("0123456789") != std::string::npos ? 1 : 0;
    }
    return numbered >= kFewestNumbered || alike >= kFewestNamed;
}

class ArraysSource final : public RowReader {
public:
    ArraysSource(const SourceSettings& settings, SampleLayout fields, std::deque<ArrayRows> arrays)
        : RowReader(std::move(fields)),
          name_(settings.path.string()),
          label_(settings.label),
          arrays_(std::move(arrays)),
          warnings_(other_data_warnings(settings, "arrays")) {
        warn_of_channels_last(name_, layout(), warnings_);
        if (looks_like_samples(layout())) {
            warnings_.push_back(
                fmt::format("{}: its {} arrays look like one for each sample, but each is taken as a field, "
                            "with the samples along its first dimension; {}",
                            name_, arrays_.size(), kStackThem));
        }
    }

    std::int64_t size() const noexcept override { return arrays_.front().size(); }

    std::string origin(std::int64_t index) const override {
        return arrays_[layout().main_field()].origin(index);
    }

    std::vector<std::string> warnings() const override {
        std::vector<std::string> warnings = warnings_;
        for (std::size_t field = 0; field < arrays_.size(); ++field) {
            if (!arrays_[field].stays_slow()) continue;
            warnings.push_back(
                fmt::format("{}: {:?} is in Fortran order, so each row is spread over the file "
                            "and slow to read; save np.ascontiguousarray() of it",
                            name_, layout().fields[field].name));
        }
        return warnings;
    }

    SourceIdentity identity() const override {
        std::string version = "arrays" + (label_.empty() ? "" : " labelled by " + label_);
        for (std::size_t field = 0; field < arrays_.size(); ++field)
            version += fmt::format(", {} {}", layout().fields[field].name, arrays_[field].version());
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
    std::string label_;
    std::deque<ArrayRows> arrays_;  // one for each field
    std::vector<std::string> warnings_;
};

// Null for any other name.
const ArraysFile* format_by_name(const fs::path& file) {
    const std::string extension = lower_case(file.extension().string());
    const auto format = std::find_if(kFiles.begin(), kFiles.end(),
                                     [&](const ArraysFile& each) { return each.extension == extension; });
    return format != kFiles.end() ? &*format : nullptr;
}

bool is_archive(const fs::path& file) {
    return format_by_name(file) != &kFiles.front();
}

// The content decides, and failing that the name.
std::vector<StoredArray> arrays_in_file(const fs::path& path) {
    const auto file = std::make_shared<const OpenFile>(path);
    std::string start(std::min<std::int64_t>(file->size(), 8), '\0');
    file->read_at(0, std::as_writable_bytes(std::span(start)));
    for (const ArraysFile& format : kFiles) {
        if (!format.signature.empty() && start.starts_with(format.signature)) return format.arrays_in(file);
    }
    const ArraysFile* const named = format_by_name(path);
    return (named != nullptr ? *named : kFiles.front()).arrays_in(file);
}

// In byte order. Archives count only where there is nothing else.
std::vector<fs::path> array_files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    for_each_entry(folder.string(), [&](const FolderEntry& entry) {
        if (format_by_name(entry.name) != nullptr && !entry.is_folder()) files.push_back(folder / entry.name);
        return true;
    });
    if (!std::all_of(files.begin(), files.end(), is_archive)) std::erase_if(files, is_archive);
    // A dump's keys are no field, so a dump can be read back.
    std::error_code ignored;
    if (fs::exists(folder / "origins.txt", ignored)) std::erase(files, folder / "keys.npy");
    std::sort(files.begin(), files.end());
    return files;
}

std::vector<StoredArray> arrays_in_folder(const fs::path& folder) {
    const std::vector<fs::path> files = array_files_in(folder);
    if (!files.empty() && is_archive(files.front())) {
        if (files.size() == 1) return arrays_in_file(files.front());
        throw DataError(folder.string(),
                        fmt::format("expected one .npz or .safetensors file, found {}; name one, such as {}",
                                    files.size(), files.front().filename().string()));
    }
    if (files.empty() || files.size() > kMostFields) {
        throw DataError(folder.string(),
                        fmt::format("expected 1 to {} .npy files, each a field of every sample, found {}; {}",
                                    kMostFields, files.size(), kStackThem));
    }
    std::vector<StoredArray> arrays;
    for (const fs::path& file : files) {
        arrays.push_back(arrays_in_npy(std::make_shared<const OpenFile>(file)).front());
        arrays.back().name = file.stem();
    }
    return arrays;
}

void name_as_label(const fs::path& path, const std::string& label, std::vector<StoredArray>& arrays) {
    std::vector<std::string> names;
    names.reserve(arrays.size());
    for (const StoredArray& array : arrays) names.push_back(array.name);
    const auto chosen = std::find(names.begin(), names.end(), label);
    if (chosen == names.end()) {
        throw ConfigError(fmt::format("source.label: {} has no array {:?}; its arrays are {}", path.string(),
                                      label, fmt::join(names, ", ")));
    }
    if (label != "label" && std::count(names.begin(), names.end(), "label") > 0) {
        throw ConfigError(fmt::format(
            R"(source.label: {} has an array "label" already; rename it, or remove the key)", path.string()));
    }
    arrays[chosen - names.begin()].name = "label";
}

// In byte order, but with single numbers and then the labels last, since steps and models act on the first
// field.
std::vector<StoredArray> arrays_as_fields(const fs::path& path, const std::string& label) {
    std::vector<StoredArray> arrays = is_folder(path) ? arrays_in_folder(path) : arrays_in_file(path);
    if (arrays.empty()) throw DataError(path.string(), "expected arrays in it, found none");
    if (!label.empty()) name_as_label(path, label, arrays);
    const auto rank = [](const StoredArray& array) {
        const Shape& shape = array.format.type.shape;
        const bool is_scalar = shape.rank() == 0 || shape.element_count() == shape[0];
        return std::tuple(array.name == "label", is_scalar, std::string_view(array.name));
    };
    std::sort(arrays.begin(), arrays.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    return arrays;
}

bool recognises_arrays(const fs::path& path) {
    if (is_folder(path)) return !array_files_in(path).empty();
    return format_by_name(path) != nullptr || (fs::is_regular_file(path) && starts_as_npy(OpenFile(path)));
}

std::shared_ptr<const SampleReader> open_arrays(const SourceSettings& settings) {
    const std::vector<StoredArray> stored = arrays_as_fields(settings.path, settings.label);
    SampleLayout layout;
    std::deque<ArrayRows> arrays;
    for (const StoredArray& array : stored) {
        const std::string_view fault =
            layout.find(array.name) ? "another array has it" : field_name_fault(array.name);
        if (!fault.empty())
            throw DataError(array.origin,
                            fmt::format("a field cannot have the name {:?}: {}", array.name, fault));

        const ArrayRows& rows = arrays.emplace_back(array);
        if (rows.size() != arrays.front().size()) {
            throw DataError(
                array.origin,
                fmt::format("expected {}, as {:?} has, found {}; each array is a field of every sample",
                            format_counted(arrays.front().size(), "row"), stored.front().name,
                            format_count(rows.size())));
        }
        layout.fields.push_back({array.name, rows.row()});
    }
    return std::make_shared<ArraysSource>(settings, std::move(layout), std::move(arrays));
}

}  // namespace

const SourceFormat kArraysFormat{"arrays", "a .npy, .npz or .safetensors file, or a folder of .npy files",
                                 recognises_arrays, open_arrays};

}  // namespace feedscope
