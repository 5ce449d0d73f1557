#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/fixed_stride_records.h"
#include "feedscope/source/row_reader.h"
#include "feedscope/source/source_format.h"

namespace feedscope {
namespace {

SampleLayout declared_layout(std::span<const RecordField> fields) {
    if (fields.empty()) throw ConfigError(std::string(kNoRecordFields));
    SampleLayout layout;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        check_record_field(fields[i], fields.first(i));
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the check knows the dtypes.
        layout.fields.push_back(
            {fields[i].name, {dtype_named(fields[i].dtype).value(), Shape(fields[i].shape)}});
    }
    if (layout.bytes_at({}) > RowReader::kLargestSample) {
        throw ConfigError(fmt::format("source.fields: expected a record of at most {}, found {}",
                                      format_bytes(RowReader::kLargestSample),
                                      format_bytes(layout.bytes_at({}))));
    }
    return layout;
}

// Where each field starts in a record, which has no gaps; and then where the record ends.
std::vector<std::int64_t> packed_offsets(const SampleLayout& layout) {
    std::vector<std::int64_t> offsets{0};
    for (const Field& field : layout.fields) offsets.push_back(offsets.back() + field.type.bytes());
    return offsets;
}

class RecordsSource final : public RowReader {
public:
    explicit RecordsSource(const SourceSettings& settings)
        : RowReader(declared_layout(settings.fields)),
          packed_(packed_offsets(layout())),
          header_bytes_(settings.header_bytes),
          records_(settings.path, packed_.back(), header_bytes_) {
        if (records_.size() == 0) {
            throw DataError(records_.file(), fmt::format("expected records of {}, found none",
                                                         format_counted(packed_.back(), "byte")));
        }
    }

    std::int64_t size() const noexcept override { return records_.size(); }
    std::string origin(std::int64_t index) const override { return records_.origin(index); }

    SourceIdentity identity() const override {
        std::string version = fmt::format("records {}, header {}", records_.version(), header_bytes_);
        for (const Field& field : layout().fields)
            version += fmt::format(", {} {}", field.name, field.type.to_string());
        return {records_.file(), version};
    }

    void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                   SampleBuffer& /*scratch*/) const override {
        records_.read_many(indices, samples, sample_bytes());
        for (std::size_t i = 0; i < indices.size(); ++i, samples += sample_bytes()) {
            // Fields only move up, so taking the last first overwrites none.
            for (std::size_t field = layout().fields.size() - 1; offset_of(field) != packed_[field]; --field)
                std::memmove(samples + offset_of(field), samples + packed_[field], bytes_of(field));
            tidy(samples);
        }
    }

private:
    std::int64_t bytes_of(std::size_t field) const { return packed_[field + 1] - packed_[field]; }

    void read_labels(std::size_t field, std::span<const std::int64_t> indices,
                     std::byte* labels) const override {
        records_.read_parts(indices, {packed_[field], bytes_of(field)}, labels, bytes_of(field));
    }

    std::vector<std::int64_t> packed_;
    std::int64_t header_bytes_;
    FixedStrideRecords records_;
};

// Nothing in such a file says what it holds.
bool recognises_records(const std::filesystem::path& /*path*/) {
    return false;
}

std::shared_ptr<SampleReader> open_records(Reading& reading) {
    const SourceSettings& settings = reading.settings;
    return std::make_shared<RecordsSource>(settings);
}

}  // namespace

const SourceFormat kRecordsFormat{"records",
                                  "fixed-length binary records, given source.kind and source.fields",
                                  recognises_records, open_records};

}  // namespace feedscope
