#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <optional>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::uint8_t kUnsignedBytes = 0x08;
constexpr std::size_t kImagesRank = 3;
constexpr std::size_t kLabelsRank = 1;

// Reads a file from start to end, gzipped or not.
class IdxFile {
public:
    explicit IdxFile(const fs::path& file)
        : name_(file.string()), file_(gzopen(name_.c_str(), "rbe"), gzclose) {
        if (!file_) throw DataError(name_, "cannot open it: " + system_reason());
        gzbuffer(file_.get(), 256 * kKiB);
    }

    // Nothing, unless the file starts as an IDX file of unsigned bytes does.
    std::optional<std::vector<std::int64_t>> read_dims() {
        std::array<std::uint8_t, 4> word{};
        if (read(word.data(), 4) < 4 || word[0] != 0 || word[1] != 0 || word[2] != kUnsignedBytes ||
            word[3] == 0) {
            return std::nullopt;
        }
        std::vector<std::int64_t> dims(word[3]);
        for (std::int64_t& dim : dims) {
            if (read(word.data(), 4) < 4) throw DataError(name_, "the file is cut short inside its header");
            for (const std::uint8_t byte : word) dim = dim * 256 + byte;
        }
        return dims;
    }

    // Memory grows with what the file really holds, so a wrong header cannot exhaust it.
    std::vector<std::uint8_t> read_rows(std::int64_t rows, std::int64_t row_bytes) {
        constexpr std::int64_t kPiece = 64 * kMiB;
        const std::int64_t total = rows * row_bytes;
        std::vector<std::uint8_t> bytes;
        for (std::int64_t size = 0; size < total;) {
            bytes.resize(std::min(total, size + kPiece));
            size += read(&bytes[size], std::ssize(bytes) - size);
            if (size < std::ssize(bytes)) {
                const std::int64_t whole_rows = size / row_bytes;
                throw DataError(name_, fmt::format("the file is cut short: expected {}, found {}",
                                                   format_counted(rows, "row"), format_count(whole_rows)));
            }
        }
        // Reading on to the end also makes zlib compare its checksum.
        std::uint8_t extra = 0;
        if (read(&extra, 1) > 0) {
            throw DataError(
                name_, fmt::format("there is more data than the header's {}", format_counted(rows, "row")));
        }
        if (status() != Z_OK) throw DataError(name_, "the file is cut short before its checksum");
        return bytes;
    }

private:
    int status() const {
        int code = Z_OK;
        gzerror(file_.get(), &code);
        return code;
    }

    std::int64_t read(std::uint8_t* bytes, std::int64_t count) {
        const int got = gzread(file_.get(), bytes, static_cast<unsigned>(count));
        if (got >= 0) return got;
        throw DataError(
            name_, status() == Z_ERRNO ? "cannot read it: " + system_reason() : "its gzip data is damaged");
    }

    std::string name_;
    std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

// The files of a folder that are named as MNIST's are, with `role` being "images" or "labels"; in byte order.
std::vector<std::string> files_named(const fs::path& folder, std::string_view role) {
    std::vector<std::string> names;
    for_each_entry(folder.empty() ? "." : folder.string(), [&](const FolderEntry& entry) {
        const std::string lower = lower_case(entry.name);
        const auto ends = [&](const std::string& ending) {
            return lower.ends_with(ending) || lower.ends_with(ending + ".gz");
        };
        if (lower.find(role) != std::string::npos && (ends("ubyte") || ends(".idx")) && !entry.is_folder()) {
            names.emplace_back(entry.name);
        }
        return true;
    });
    std::sort(names.begin(), names.end());
    return names;
}

fs::path images_file_in(const fs::path& folder) {
    const std::vector<std::string> names = files_named(folder, "images");
    if (names.empty()) {
        throw DataError(folder.string(), "expected a file named like train-images-idx3-ubyte, found none");
    }
    const auto train = std::find_if(names.begin(), names.end(), [](const std::string& name) {
        return lower_case(name).find("train") != std::string::npos;
    });
    return folder / (train != names.end() ? *train : names.front());
}

// The one whose name has "labels" after the same beginning, since the endings vary.
fs::path labels_file_beside(const fs::path& images) {
    const std::string name = lower_case(images.filename().string());
    const std::size_t role = name.rfind("images");
    if (role == std::string::npos) {
        throw DataError(images.string(),
                        "cannot tell which labels file is its own; expected names like "
                        "train-images-idx3-ubyte and train-labels-idx1-ubyte");
    }
    for (const std::string& candidate : files_named(images.parent_path(), "labels")) {
        if (lower_case(candidate).starts_with(name.substr(0, role) + "labels"))
            return images.parent_path() / candidate;
    }
    throw DataError(images.string(), fmt::format("expected {}labels-idx1-ubyte beside it, found none",
                                                 images.filename().string().substr(0, role)));
}

std::vector<std::int64_t> dims_of(IdxFile& file, const fs::path& path, std::size_t rank) {
    const std::optional<std::vector<std::int64_t>> dims = file.read_dims();
    if (!dims) throw DataError(path.string(), "expected an IDX file of unsigned bytes, found something else");
    if (dims->size() == rank) return *dims;
    if (dims->size() == kLabelsRank) {
        throw DataError(path.string(),
                        "this is a labels file; give the images file beside it, or their folder");
    }
    throw DataError(path.string(), fmt::format("expected {}, found {}",
                                               format_counted(static_cast<std::int64_t>(rank), "dimension"),
                                               fmt::join(*dims, "×")));
}

// Holds both files in memory, as a gzipped one cannot be read by position.
class IdxSource final : public SampleReader {
public:
    explicit IdxSource(const fs::path& images) : name_(images.string()) {
        IdxFile images_file(images);
        const std::vector<std::int64_t> dims = dims_of(images_file, images, kImagesRank);
        constexpr std::int64_t kLargestSide = 16384;
        if (dims[0] == 0 || std::min(dims[1], dims[2]) == 0 || std::max(dims[1], dims[2]) > kLargestSide) {
            throw DataError(name_, fmt::format("expected some pictures of 1 to {} pixels a side, found {}",
                                               kLargestSide, fmt::join(dims, "×")));
        }
        layout_.fields = {{"image", {Dtype::UInt8, {1, dims[1], dims[2]}}}, label_field()};
        image_bytes_ = dims[1] * dims[2];
        sample_bytes_ = layout_.bytes_at({});

        const fs::path labels = labels_file_beside(images);
        IdxFile labels_file(labels);
        const std::int64_t label_count = dims_of(labels_file, labels, kLabelsRank).front();
        if (label_count != dims[0]) {
            throw DataError(labels.string(),
                            fmt::format("expected {}, one for each picture of {}, found {}",
                                        format_counted(dims[0], "label"), images.filename().string(),
                                        format_count(label_count)));
        }
        files_ = {images, labels};
        version_ = fmt::format("idx {}, {}", file_version(name_), file_version(labels));
        labels_ = labels_file.read_rows(label_count, 1);
        images_ = images_file.read_rows(dims[0], image_bytes_);
        classes_ = *std::max_element(labels_.begin(), labels_.end()) + 1;
    }

    std::int64_t size() const noexcept override { return std::ssize(labels_); }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::int64_t class_count() const noexcept override { return classes_; }
    std::string origin(std::int64_t index) const override { return fmt::format("{}[{}]", name_, index); }
    std::vector<std::string> files() const override { return files_; }
    SourceIdentity identity() const override { return {name_, version_}; }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        std::byte* sample = buffer.reserve(sample_bytes_);
        std::memcpy(sample, &images_[index * image_bytes_], image_bytes_);
        write_label(end_field(sample, image_bytes_), labels_[index]);
        buffer.extent = {};
        buffer.decode_time = 0;
    }

private:
    std::string name_;
    std::string version_;
    std::vector<std::string> files_;
    SampleLayout layout_;
    std::int64_t image_bytes_ = 0;
    std::int64_t sample_bytes_ = 0;
    std::int64_t classes_ = 0;
    std::vector<std::uint8_t> images_;
    std::vector<std::uint8_t> labels_;
};

bool recognises_idx(const fs::path& path) {
    if (is_folder(path)) return !files_named(path, "images").empty();
    if (lower_case(path.filename().string()).find("ubyte") != std::string::npos) return true;
    return fs::is_regular_file(path) && IdxFile(path).read_dims().has_value();
}

std::shared_ptr<SampleReader> open_idx(Reading& reading) {
    const SourceSettings& settings = reading.settings;
    return std::make_shared<IdxSource>(is_folder(settings.path) ? images_file_in(settings.path)
                                                                : settings.path);
}

}  // namespace

const SourceFormat kIdxFormat{"idx", "MNIST-style images and labels files", recognises_idx, open_idx};

}  // namespace feedscope
