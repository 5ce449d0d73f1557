#include "feedscope/source/files/other_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/files/data_names.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kInPython = "load it in Python and give the dataset to feedscope.Loader";

struct KnownData {
    std::string_view endings;  // each is followed by a space
    std::string_view name;
    std::string_view remedy;
};

constexpr auto kKnownData = std::to_array<KnownData>({
    {".parquet .pq ", "Parquet",
     "save it as CSV, with pandas.read_parquet(FILE).to_csv(\"data.csv\", index=False)"},
    {".arrow .feather ", "Arrow data", "save it as CSV"},
    {".xlsx .xls .ods ", "a spreadsheet", "save it as CSV"},
    {".json ", "JSON", "save it with one object on each line, as .jsonl"},
    {".zip .7z .rar .gz .bz2 .xz .zst ", "compressed", "unpack it"},
    {".h5 .hdf5 ", "HDF5", "save its arrays with np.savez()"},
    {".mat ", "MATLAB data", "save the arrays of scipy.io.loadmat() with np.savez()"},
    {".pt .pth .pkl .pickle .p ", "a pickle, which can run code", "save its arrays with np.savez()"},
    {".tfrecord .tfrecords .mdb .beton ", "another loader's format", "save it as WebDataset shards"},
    {".nii .nii.gz .dcm .wav .flac .mp3 .mp4 .avi ", "a scan, sound or video", "save the samples as arrays"},
});

void refuse_known_file(const fs::path& file) {
    const std::string name = lower_case(file.filename().native());
    const bool is_of_cifar100 = name == "train" && is_there(file.parent_path() / "meta");
    if (!file.has_extension() &&
        (name.starts_with("data_batch_") || name == "test_batch" || is_of_cifar100)) {
        throw DataError(
            file, fmt::format("this is the pickled \"python version\" of CIFAR, and a pickle can run code; "
                              "download the binary version, or {}, as torchvision.datasets.CIFAR10",
                              kInPython));
    }
    const std::string ending = name.ends_with(".nii.gz") ? ".nii.gz" : extension_of(name);
    for (const KnownData& known : kKnownData) {
        if (ending.empty() || known.endings.find(ending + " ") == std::string_view::npos) continue;
        throw DataError(file, fmt::format("this is {}, and Feedscope does not read that; {}, or {}",
                                          known.name, known.remedy, kInPython));
    }
}

std::vector<fs::path> first_files_below(const fs::path& folder) {
    constexpr std::size_t kMostLookedAt = 2000;
    std::vector<fs::path> entries{folder};
    for (std::size_t i = 0; i < entries.size() && entries.size() < kMostLookedAt; ++i) {
        for (const std::string& name : names_in(entries[i])) entries.push_back(entries[i] / name);
    }
    entries.resize(std::min(entries.size(), kMostLookedAt));
    std::erase_if(entries, is_folder);
    // Settings and checksums come with data of any kind.
    std::ranges::stable_partition(entries, [](const fs::path& file) {
        return file.extension() != ".json" && file.extension() != ".gz";
    });
    std::ranges::stable_partition(
        entries, [](const fs::path& file) { return split_of_path(file) == Split::Training; });
    return entries;
}

}  // namespace

void refuse_known_data(const fs::path& path) {
    if (!is_folder(path)) return refuse_known_file(path);
    const std::vector<fs::path> files = first_files_below(path);
    for (const fs::path& file : files) {
        const std::string extension = extension_of(file.native());
        if (extension == ".bin" || extension == ".tokens") {
            throw DataError(
                path, fmt::format("this is a folder of token files or records, which are read one file at a "
                                  "time; set source.path to one, such as {}",
                                  file.string()));
        }
        if (!kind_by_name(file.native()).empty() || extension == ".data" ||
            file.native().find("ubyte") != std::string::npos)
            throw DataError(path,
                            "its data lies further down; set source.path to that, such as " + file.string());
        if (extension != ".json") refuse_known_file(file);
    }
    for (const fs::path& file : files) {
        if (extension_of(file.native()) == ".txt")
            throw DataError(
                path, "text is read one file at a time; join the files, or set source.path to one, such as " +
                          file.string());
    }
    for (const fs::path& file : files) refuse_known_file(file);
}

void check_for_other_data(Reading& reading, const fs::path& folder, std::string_view kind, bool has_labels) {
    if (reading.settings.kind != "auto" || !is_folder(folder)) return;
    std::map<std::string_view, std::string> first_of_kind;
    for_each_entry(folder, [&](const FolderEntry& entry) {
        const std::string_view other = kind_by_name(entry.name);
        if (other.empty() || other == kind || entry.is_folder()) return true;
        std::string& first = first_of_kind[other];
        if (first.empty() || entry.name < first) first = entry.name;
        return true;
    });
    for (const auto& [other, name] : first_of_kind) {
        const std::string remedy =
            other == "table" ? "source.path to it" : fmt::format(R"(source.kind = "{}")", other);
        if (has_labels || !reading.wants_label()) {
            reading.warn(fmt::format("read as {}, which leaves out {}; to read that, set {}", kind,
                                     (folder / name).string(), remedy));
        } else {
            reading.refuse(fmt::format(
                R"(it has {0} without labels, and also {1}; set source.kind = "{0}" to leave that out, or {2} to read it)",
                kind, (folder / name).string(), remedy));
        }
    }
}

void choose_file(Reading& reading, const std::vector<std::string>& names) {
    std::vector<std::string> training = names;
    if (names.size() > 1) training = training_splits_among(names);
    if (training.size() != 1)
        reading.refuse(fmt::format("it has {}; set source.path to one of them", some_names(names)));
    reading.settings.path /= training.front();
    reading.chose("path", names.size() > 1 ? "the training split" : "");
}

}  // namespace feedscope
