#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/arrays/array_choice.h"
#include "feedscope/source/arrays/array_rows.h"
#include "feedscope/source/arrays/npy_format.h"
#include "feedscope/source/channels.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/files/downloads.h"
#include "feedscope/source/files/other_data.h"
#include "feedscope/source/row_reader.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/stored_samples.h"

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

class ArraysSource final : public RowReader, public StoredSamples {
public:
    // `moved` are the fields whose channels are stored last.
    ArraysSource(const SourceSettings& settings, SampleLayout fields, std::deque<ArrayRows> arrays,
                 std::vector<std::size_t> moved)
        : RowReader(std::move(fields)),
          name_(settings.path.string()),
          label_(settings.label),
          arrays_(std::move(arrays)),
          moved_(std::move(moved)) {}

    std::int64_t size() const noexcept override { return arrays_.front().size(); }

    std::string origin(std::int64_t index) const override {
        return arrays_[layout().main_field()].origin(index);
    }

    SourceIdentity identity() const override {
        std::string version = "arrays" + (label_.empty() ? "" : " labelled by " + label_);
        for (std::size_t field = 0; field < arrays_.size(); ++field)
            version += fmt::format(", {} {}", layout().fields[field].name, arrays_[field].version());
        return {name_,
                version + (moved_.empty() ? "" : fmt::format(", channels of {}", fmt::join(moved_, " ")))};
    }

    void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                   SampleBuffer& scratch) const override {
        for (std::size_t field = 0; field < arrays_.size(); ++field)
            arrays_[field].read(indices, samples + offset_of(field), sample_bytes());
        for (std::size_t i = 0; i < indices.size(); ++i) arrange(samples + i * sample_bytes(), scratch);
    }

    const StoredSamples* stored() const noexcept override {
        return std::ranges::any_of(arrays_, &ArrayRows::has_whole_rows) ? this : nullptr;
    }
    bool is_remote() const noexcept override {
        return std::ranges::any_of(
            arrays_, [](const ArrayRows& rows) { return rows.piece_of(0).file->remote() != nullptr; });
    }
    std::vector<Piece> pieces_of(std::int64_t index) const override {
        std::vector<Piece> pieces;
        for (const ArrayRows& rows : arrays_) {
            if (rows.has_whole_rows()) pieces.push_back(rows.piece_of(index));
        }
        return pieces;
    }
    DataError fault_in(std::int64_t index, std::size_t /*piece*/, const DataError& error) const override {
        return {origin(index), error.what()};
    }
    void decode(std::int64_t index, StoredSample sample, SampleBuffer& buffer) const override {
        std::byte* const out = buffer.reserve(sample_bytes());
        for (std::size_t field = 0, piece = 0; field < arrays_.size(); ++field) {
            if (arrays_[field].has_whole_rows()) {
                arrays_[field].decode(sample.piece(piece++), out + offset_of(field));
            } else {
                arrays_[field].read({&index, 1}, out + offset_of(field), sample_bytes());
            }
        }
        arrange(out, buffer);
        buffer.extent = {};
        buffer.decode_time = 0;
    }

private:
    void arrange(std::byte* sample, SampleBuffer& scratch) const {
        for (const std::size_t field : moved_)
            move_channels_first(arrays_[field].row(), sample + offset_of(field), scratch.decoded);
        tidy(sample);
    }

    void read_labels(std::size_t field, std::span<const std::int64_t> indices,
                     std::byte* labels) const override {
        arrays_[field].read(indices, labels, arrays_[field].row().bytes());
    }

    std::string name_;
    std::string label_;
    std::deque<ArrayRows> arrays_;  // one for each field
    std::vector<std::size_t> moved_;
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

// A zip file is read from end to end, for its checksums.
std::shared_ptr<const OpenFile> open_array_file(const fs::path& path) {
    const auto file = std::make_shared<const OpenFile>(path);
    const bool is_copied =
        file->remote() != nullptr && (extension_of(path.native()) == ".npz" || !takes_ranges(*file));
    return is_copied ? copy_of({file, {0, file->size()}}, true) : file;
}

// The content decides, and failing that the name.
std::vector<StoredArray> arrays_in_file(Reading& reading) {
    const fs::path& path = reading.settings.path;
    const auto choose = std::bind_front(choose_arrays, std::ref(reading));
    const std::shared_ptr<const OpenFile> file = open_array_file(path);
    std::string start(std::min<std::int64_t>(file->size(), 8), '\0');
    file->read_at(0, std::as_writable_bytes(std::span(start)));
    for (const ArraysFile& format : kFiles) {
        if (!format.signature.empty() && start.starts_with(format.signature))
            return format.arrays_in(file, choose);
    }
    const ArraysFile* const named = format_by_name(path);
    return (named != nullptr ? *named : kFiles.front()).arrays_in(file, choose);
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
    if (is_there(folder / "origins.txt")) std::erase(files, folder / "keys.npy");
    std::sort(files.begin(), files.end());
    return files;
}

std::vector<StoredArray> arrays_in_folder(Reading& reading) {
    const fs::path folder = reading.settings.path;
    const std::vector<fs::path> files = array_files_in(folder);
    const bool has_archives = !files.empty() && is_archive(files.front());
    std::vector<std::string> names(files.size());
    std::ranges::transform(files, names.begin(), [&](const fs::path& file) {
        return has_archives ? file.filename() : file.stem();
    });
    if (has_archives) {
        choose_file(reading, names);
        return arrays_in_file(reading);
    }
    const std::vector<std::string> chosen = choose_arrays(reading, names);
    if (chosen.empty() || chosen.size() > kMostFields) {
        reading.refuse(fmt::format(
            "expected 1 to {} .npy files, each a field of every sample, found {}; save samples as one "
            "array, with np.stack(), or as members of a tar file",
            kMostFields, chosen.size()));
    }
    std::vector<StoredArray> arrays;
    for (const fs::path& file : files) {
        if (std::ranges::count(chosen, file.stem().native()) == 0) continue;
        arrays.push_back(arrays_in_npy(open_array_file(file), std::identity()).front());
        arrays.back().name = file.stem();
    }
    return arrays;
}

// As y_test.npy beside X_test.npy.
void warn_of_labels_beside(Reading& reading) {
    const fs::path& file = reading.settings.path;
    if (is_folder(file) || !reading.wants_label() ||
        (is_url(file.native()) && !is_folder(file.parent_path())))
        return;
    for (const fs::path& other : array_files_in(file.parent_path())) {
        const std::string name = other.stem();
        if (other == file || is_archive(other) || split_of(name) != split_of(file.stem().native()) ||
            named_as_labels({&name, 1}).empty())
            continue;
        return reading.warn(
            fmt::format("{} is left out; to have it as the label, set source.path to their folder and "
                        "source.arrays = [{:?}, {:?}]",
                        other.filename().string(), file.stem().string(), name));
    }
}

bool recognises_arrays(const fs::path& path) {
    if (is_folder(path)) return !array_files_in(path).empty();
    return format_by_name(path) != nullptr ||
           (!is_url(path.native()) && is_file(path) && starts_as_npy(OpenFile(path)));
}

std::shared_ptr<SampleReader> open_arrays(Reading& reading) {
    const fs::path given = reading.settings.path;
    std::vector<StoredArray> stored = is_folder(given) ? arrays_in_folder(reading) : arrays_in_file(reading);
    arrange_as_fields(reading, stored);
    check_for_other_data(reading, given, "arrays", stored.size() > 1);
    if (stored.size() == 1) warn_of_labels_beside(reading);
    std::vector<std::size_t> moved;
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
            throw DataError(array.origin,
                            fmt::format("expected {}, as {:?} has, found {}; each array is a field of every "
                                        "sample, so list those that belong together in source.arrays",
                                        format_counted(arrays.front().size(), "row"), stored.front().name,
                                        format_count(rows.size())));
        }
        if (rows.stays_slow()) {
            reading.warn(fmt::format(
                "{:?} is in Fortran order, so each row is spread over the file and slow to read; save "
                "np.ascontiguousarray() of it",
                array.name));
        }
        Field field{array.name, rows.row()};
        if (settle_channels(reading, field)) {
            moved.push_back(layout.fields.size());
            field.type = with_channels_first(field.type);
        }
        layout.fields.push_back(std::move(field));
    }
    return std::make_shared<ArraysSource>(reading.settings, std::move(layout), std::move(arrays),
                                          std::move(moved));
}

}  // namespace

const SourceFormat kArraysFormat{"arrays", "a .npy, .npz or .safetensors file, or a folder of .npy files",
                                 recognises_arrays, open_arrays};

}  // namespace feedscope
