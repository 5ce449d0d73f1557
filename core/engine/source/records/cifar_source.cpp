#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/fixed_stride_records.h"
#include "feedscope/source/row_reader.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kSide = 32;
constexpr std::int64_t kImageBytes = 3 * kSide * kSide;

// A record is its labels, a byte each and the finest last, and then the picture's planes.
struct Variant {
    std::int64_t labels;
    std::array<int, 2> classes;

    constexpr std::int64_t record_bytes() const { return labels + kImageBytes; }
    bool fits_size(const OpenFile& file) const {
        return file.size() > 0 && file.size() % record_bytes() == 0;
    }

    bool fits_content(const OpenFile& file) const {
        constexpr std::int64_t kRecordsLookedAt = 256;
        for (std::int64_t record = 0; record < kRecordsLookedAt; ++record) {
            std::array<std::byte, 2> found{};
            file.read_at(record * record_bytes(), std::span(found).first(labels));
            for (std::int64_t i = 0; i < labels; ++i) {
                if (std::to_integer<int>(found[i]) >= classes[i]) return false;
            }
        }
        return true;
    }
};

constexpr Variant kCifar10{1, {10}};
constexpr Variant kCifar100{2, {20, 100}};

std::string lower_name(const fs::path& file) {
    return lower_case(file.filename().string());
}

bool is_data_batch(std::string_view name) {
    return name.starts_with("data_batch_") && name.ends_with(".bin");
}

bool is_named_as_cifar10(std::string_view name) {
    return is_data_batch(name) || name == "test_batch.bin";
}

Variant variant_of(const fs::path& path) {
    const std::string name = lower_name(path);
    if (is_named_as_cifar10(name)) return kCifar10;
    const OpenFile file(path);
    const bool may_be_10 = kCifar10.fits_size(file);
    // CIFAR-100's names are common ones, so they give way to the size.
    if (may_be_10 != kCifar100.fits_size(file)) return may_be_10 ? kCifar10 : kCifar100;
    if (name == "train.bin" || name == "test.bin") return kCifar100;
    if (!may_be_10) {
        throw DataError(
            file.name(),
            fmt::format("expected whole records of {} bytes (CIFAR-10) or {} (CIFAR-100), found {}",
                        format_count(kCifar10.record_bytes()), format_count(kCifar100.record_bytes()),
                        format_counted(file.size(), "byte")));
    }
    const bool looks_like_10 = kCifar10.fits_content(file);
    if (looks_like_10 != kCifar100.fits_content(file)) return looks_like_10 ? kCifar10 : kCifar100;
    throw DataError(file.name(),
                    "neither its size nor its labels tell CIFAR-10 from CIFAR-100; name it data_batch_1.bin "
                    "for the first, or train.bin for the second");
}

// The training files in the order of their numbers, or else the test file.
std::vector<fs::path> batches_in(const fs::path& folder) {
    std::vector<std::string> names;
    for_each_entry(folder.string(), [&](const FolderEntry& entry) {
        if (lower_case(entry.name).ends_with(".bin") && !entry.is_folder()) names.emplace_back(entry.name);
        return true;
    });
    std::sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
        return a.size() != b.size() ? a.size() < b.size() : a < b;
    });
    std::vector<fs::path> files;
    for (const std::string& name : names) {
        if (is_data_batch(lower_case(name))) files.push_back(folder / name);
    }
    for (const std::string_view wanted : {"train.bin", "test_batch.bin", "test.bin"}) {
        for (const std::string& name : names) {
            if (files.empty() && lower_case(name) == wanted) files.push_back(folder / name);
        }
    }
    return files;
}

class CifarSource final : public RowReader {
public:
    CifarSource(const fs::path& path, const std::vector<fs::path>& files)
        : RowReader({{{"image", {Dtype::UInt8, {3, kSide, kSide}}}, label_field()}}),
          name_(path.string()),
          variant_(variant_of(files.front())) {
        for (const fs::path& file : files) {
            const std::int64_t count = files_.emplace_back(file, variant_.record_bytes()).size();
            if (count == 0) throw DataError(file.string(), "expected CIFAR records, found an empty file");
            starts_.push_back(starts_.back() + count);
        }
    }

    std::int64_t size() const noexcept override { return starts_.back(); }

    std::string origin(std::int64_t index) const override {
        const std::size_t file = file_of(index);
        return files_[file].origin(index - starts_[file]);
    }

    std::vector<std::string> files() const override {
        std::vector<std::string> files(files_.size());
        std::ranges::transform(files_, files.begin(), &FixedStrideRecords::file);
        return files;
    }
    SourceIdentity identity() const override {
        std::string version = fmt::format("cifar, records of {}", variant_.record_bytes());
        for (const FixedStrideRecords& file : files_)
            version += fmt::format(", {} {}", lower_name(file.file()), file.version());
        return {name_, version};
    }

    void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                   SampleBuffer& /*scratch*/) const override {
        read_parts(indices, {0, variant_.record_bytes()}, samples, sample_bytes());
        for (std::size_t i = 0; i < indices.size(); ++i, samples += sample_bytes()) {
            const int label = std::to_integer<int>(samples[variant_.labels - 1]);
            std::memmove(samples, samples + variant_.labels, kImageBytes);
            write_label(end_field(samples, kImageBytes), label);
        }
    }

private:
    // The last file, for an index that none has; reading it there says so.
    std::size_t file_of(std::int64_t index) const {
        return std::upper_bound(starts_.begin() + 1, starts_.end() - 1, index) - (starts_.begin() + 1);
    }

    void read_parts(std::span<const std::int64_t> indices, FixedStrideRecords::Part part, std::byte* out,
                    std::int64_t stride) const {
        std::vector<std::int64_t> rows;
        for (auto next = indices.begin(); next != indices.end(); out += std::ssize(rows) * stride) {
            const std::size_t file = file_of(*next);
            rows.clear();
            for (; next != indices.end() && file_of(*next) == file; ++next)
                rows.push_back(*next - starts_[file]);
            files_[file].read_parts(rows, part, out, stride);
        }
    }

    void read_labels(std::size_t /*field*/, std::span<const std::int64_t> indices,
                     std::byte* labels) const override {
        // Each is the low byte of its int64.
        std::memset(labels, 0, indices.size() * sizeof(std::int64_t));
        read_parts(indices, {variant_.labels - 1, 1}, labels, sizeof(std::int64_t));
    }

    std::string name_;
    Variant variant_;
    std::vector<FixedStrideRecords> files_;
    std::vector<std::int64_t> starts_{0};  // each file's first sample, and then the number of samples
};

bool looks_like_cifar(const fs::path& path) {
    const std::string name = lower_name(path);
    if (!name.ends_with(".bin") || !fs::is_regular_file(path)) return false;
    // By name, a damaged file is recognised too, so that the message says what is wrong with it.
    if (is_named_as_cifar10(name) || name.starts_with("cifar") ||
        lower_name(path.parent_path()).starts_with("cifar")) {
        return true;
    }
    const OpenFile file(path);
    return (kCifar10.fits_size(file) && kCifar10.fits_content(file)) ||
           (kCifar100.fits_size(file) && kCifar100.fits_content(file));
}

bool recognises_cifar(const fs::path& path) {
    if (!is_folder(path)) return looks_like_cifar(path);
    const std::vector<fs::path> files = batches_in(path);
    return !files.empty() && looks_like_cifar(files.front());
}

std::shared_ptr<SampleReader> open_cifar(Reading& reading) {
    const SourceSettings& settings = reading.settings;
    const std::vector<fs::path> files =
        is_folder(settings.path) ? batches_in(settings.path) : std::vector{settings.path};
    if (files.empty()) {
        throw DataError(settings.path.string(),
                        "expected data_batch_1.bin or train.bin, from CIFAR's binary version, found neither");
    }
    return std::make_shared<CifarSource>(settings.path, files);
}

}  // namespace

const SourceFormat kCifarFormat{"cifar", "CIFAR-10 or CIFAR-100 binary batches", recognises_cifar,
                                open_cifar};

}  // namespace feedscope
