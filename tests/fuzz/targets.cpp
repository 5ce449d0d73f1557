#include "fuzz/targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "feedscope/audit/audit.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/output/export.h"
#include "feedscope/pick/pick_key.h"
#include "feedscope/pipeline/formula.h"
#include "feedscope/pipeline/pipeline_document.h"
#include "feedscope/predict/what_if.h"
#include "feedscope/session/database.h"
#include "feedscope/session/packing.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/shards/shard_paths.h"
#include "feedscope/tier/cached_source.h"

namespace feedscope::test {
namespace fs = std::filesystem;
namespace {

// Larger samples are within the limits, but would leave no time for anything else.
constexpr std::int64_t kMostBytes = 1 << 22;
constexpr std::int64_t kMostSamples = 8;

template <class Action>
void try_too(Action action) {
    try {
        action();
    } catch (const Error&) {
        return;
    }
}

void read_as(SourceSettings settings, const fs::path& file, std::string_view bytes) {
    write_file(file, bytes);
    settings.path = file;
    const std::shared_ptr<const SampleReader> reader = open_source(settings);
    reader->warnings();
    SampleBuffer buffer;
    for (std::int64_t sample = 0; sample < std::min(reader->size(), kMostSamples); ++sample) {
        reader->origin(sample);
        if (reader->layout().bytes_at(reader->extent(sample)) <= kMostBytes) reader->read(sample, buffer);
    }
}

void parse_pipeline_text(std::string_view text, const fs::path& scratch) {
    try_too([&] { parse_formula(text); });
    try_too([&] { PickKey::parse(text, 0); });
    try_too([&] { Cid::parse(text); });
    try_too([&] { with_overrides({}, {std::string(text)}); });
    const PipelineDocument document(std::string(text), scratch / "p.toml", "p");
    try_too([&] { document.with({"loader.batch_size=7", "tiers.ram=1GiB"}); });
    try_too([&] { document.with_transform_moved(0, 1).without_transform(0); });
    const std::string spelled_out = to_toml(parse_pipeline(text, scratch / "p.toml"));
    try {
        parse_pipeline(spelled_out, scratch / "p.toml");
    } catch (const Error& error) {
        throw std::logic_error(fmt::format("a pipeline cannot be read back: {}", error.what()));
    }
}

void parse_picture(std::string_view bytes, const fs::path& /*scratch*/) {
    const std::span file = std::as_bytes(std::span(bytes));
    const Extent extent = picture_extent(file, "picture", 0);
    if (std::int64_t{3} * extent.height * extent.width > kMostBytes) return;
    SampleBuffer buffer;
    decode_picture(file, "picture", 0, buffer);
    std::vector<std::byte> mask(static_cast<std::size_t>(extent.height) * extent.width);
    try_too([&] { decode_mask(file, "mask", extent, false, buffer, mask.data()); });
    decode_picture(file, "picture", 5, buffer);
    decode_deep_picture(file, "picture", 5, buffer);
    buffer.wanted = [](std::size_t, Extent whole) {
        return Window{whole.height / 2, whole.width / 2, {(whole.height + 2) / 3, (whole.width + 2) / 3}};
    };
    decode_picture(file, "picture", 0, buffer);
}

void parse_arrays(std::string_view bytes, const fs::path& scratch) {
    const char* const name = bytes.starts_with("PK")     ? "a.npz"
                             : bytes.starts_with('\x93') ? "a.npy"
                                                         : "a.safetensors";
    read_as({}, scratch / name, bytes);
}

template <class Number>
Number take(std::string_view& bytes) {
    Number number{};
    const std::size_t size = std::min(sizeof number, bytes.size());
    if (size > 0) std::memcpy(&number, bytes.data(), size);
    bytes.remove_prefix(size);
    return number;
}

// The first byte chooses the file's name and kind.
void parse_records(std::string_view bytes, const fs::path& scratch) {
    static const std::array<SourceSettings, 6> forms{{
        {.path = "r-images-idx3-ubyte"},
        {.path = "r.bin", .length = 2},
        {.path = "r.npy", .kind = "tokens", .length = 2},
        {.path = "r.txt", .length = 2},
        {.path = "r.dat",
         .kind = "records",
         .header_bytes = 1,
         .fields = {{"a", "bool"}, {"b", "int16", {2}}}},
        {.path = "train.bin"},
    }};
    const SourceSettings& form = forms[take<std::uint8_t>(bytes) % forms.size()];
    write_file(scratch / "r-labels-idx1-ubyte", std::string_view("\0\0\x08\x01\0\0\0\x02\x01\x00", 10));
    read_as(form, scratch / form.path, bytes);
}

void parse_table(std::string_view bytes, const fs::path& scratch) {
    if (!fs::exists(scratch / "a.png"))
        fs::copy(FEEDSCOPE_FIXTURES "/seeds/picture/P.png", scratch / "a.png");
    read_as({}, scratch / "t.csv", bytes);
}

void parse_shard(std::string_view bytes, const fs::path& scratch) {
    constexpr std::size_t kLongestPattern = 40;
    if (bytes.size() <= kLongestPattern && bytes.find('/') == std::string_view::npos)
        try_too([&] { shard_paths(scratch / bytes); });
    read_as({.kind = "shards", .on_error = bytes.size() % 2 == 0 ? OnError::Stop : OnError::Skip},
            scratch / "s.tar", bytes);
}

// Random bytes would never pass a record's checksum, so they say which bytes of a sound index to overwrite.
void parse_stage(std::string_view edits, const fs::path& scratch) {
    static const auto source = open_source({.path = FEEDSCOPE_FIXTURES "/seeds/picture"});
    const DiskCache::Options options{scratch / "stage", Budget::bytes(kMiB)};
    const auto read_all = [&] {
        const CachedSource staged(source, options);
        SampleBuffer buffer;
        for (std::int64_t sample = 0; sample < staged.size(); ++sample) {
            staged.extent(sample);
            staged.read(sample, buffer);
        }
    };
    fs::remove_all(options.folder);
    read_all();
    {
        const CacheSegment segment(SegmentFiles::list(options.folder).at(0), DiskSlots::Open::Existing);
        std::int64_t damaged = 0;
        auto records = segment.read_records(damaged);
        while (!edits.empty()) {
            const int number = take<std::uint8_t>(edits) % std::ssize(records);
            CacheRecord record = records[number].value_or(CacheRecord());
            const std::size_t word = take<std::uint8_t>(edits) % (sizeof record / sizeof(std::int64_t));
            const auto value = take<std::int64_t>(edits);
            std::memcpy(reinterpret_cast<char*>(&record) + word * sizeof value, &value, sizeof value);
            records[number] = record;
            segment.write_record(number, record);
        }
    }
    read_all();
    read_all();
}

std::vector<std::pair<std::string, std::string>> columns_of(const Database& database) {
    Statement statement(database, "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c");
    std::vector<std::pair<std::string, std::string>> columns;
    while (statement.next_row()) {
        statement.read(columns.emplace_back().first);
        statement.read(columns.back().second);
    }
    return columns;
}

// Random bytes would hardly ever get past SQLite, so they say which cells of a sound session to overwrite.
void spoil_cells(const Database& database, std::string_view edits) {
    static const auto columns = columns_of(database);
    database.execute_script("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
    while (!edits.empty()) {
        const auto& [table, column] = columns[take<std::uint16_t>(edits) % columns.size()];
        const std::string sql = fmt::format(
            "UPDATE {0} SET \"{1}\" = ? WHERE rowid = (SELECT rowid FROM {0} LIMIT 1 OFFSET {2} % "
            "(SELECT max(count(*), 1) FROM {0}))",
            table, column, take<std::uint8_t>(edits));
        const int kind = take<std::uint8_t>(edits) % 4;
        if (kind == 0) database.execute(sql, take<std::int8_t>(edits));
        if (kind == 1) database.execute(sql, take<std::int64_t>(edits));
        if (kind == 2) database.execute(sql, take<double>(edits));
        if (kind != 3) continue;
        const std::size_t length = take<std::uint8_t>(edits);
        const std::string text(edits.substr(0, length));
        edits.remove_prefix(text.size());
        database.execute(sql, Blob{text});
    }
}

// The first byte chooses between the session of a pipeline and that of a script, and what is done with it.
void parse_session(std::string_view edits, const fs::path& scratch) {
    static const std::array sound{read_file(FEEDSCOPE_FIXTURES "/v1/run.feedscope"),
                                  read_file(FEEDSCOPE_FIXTURES "/v1/script.feedscope")};
    const fs::path file = scratch / "s.feedscope";
    const std::size_t choice = take<std::uint8_t>(edits);
    write_file(file, sound[choice % sound.size()]);
    try_too([&] { unpack_picks(edits); });
    try_too([&] { unpack_spans(edits); });
    try_too([&] { unpack_moves(edits); });
    spoil_cells(Database(file, Database::Access::Write), edits);
    switch (choice / sound.size() % 5) {
        case 0: export_report(file, scratch / "s.html"); break;
        case 1: export_report(file, scratch / "s.trace.json"); break;
        case 2: audit_sessions({file}); break;
        case 3: Predictor(SessionReader(file)).estimate({"tiers.ram=1MiB"}); break;
        default:
            const SessionReader session(file);
            session.evidence(0);
            for (const std::int64_t step : session.kept_steps()) session.kept_batch(step);
    }
}

constexpr std::array<FuzzTarget, 8> kTargets{{{"pipeline", parse_pipeline_text},
                                              {"picture", parse_picture},
                                              {"arrays", parse_arrays},
                                              {"records", parse_records},
                                              {"table", parse_table},
                                              {"shards", parse_shard},
                                              {"stage", parse_stage},
                                              {"session", parse_session}}};

}  // namespace

bool FuzzTarget::accepts(std::string_view bytes, const fs::path& scratch) const {
    try {
        parse(bytes, scratch);
        return true;
    } catch (const Error&) {
        return false;
    }
}

std::span<const FuzzTarget> fuzz_targets() {
    return kTargets;
}

}  // namespace feedscope::test
