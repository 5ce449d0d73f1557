#include "feedscope/inspect/view_tiles.h"
#include "feedscope/augment/packing.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/chart/listing.h"
#include "feedscope/run/view_records.h"

namespace feedscope {
namespace {

bool modified_since(std::string origin, double unix_time) {
    if (origin.ends_with(']')) origin.resize(std::min(origin.rfind('['), origin.size()));
    struct stat status {};
    if (!origin.starts_with('/') || ::stat(origin.c_str(), &status) != 0) return false;
    return static_cast<double>(status.st_mtim.tv_sec) + static_cast<double>(status.st_mtim.tv_nsec) / 1e9 >
           unix_time;
}

}  // namespace

bool same_samples(SourceSettings one, const SourceSettings& other) {
    one.on_error = other.on_error;
    return one == other;
}

std::string edits_between(const Pipeline& recorded, const Pipeline& edited) {
    std::vector<std::string_view> parts;
    if (!same_samples(edited.source, recorded.source)) parts.emplace_back("the source");
    if (edited.transform != recorded.transform) parts.emplace_back("the transforms");
    if (edited.run.seed != recorded.run.seed) parts.emplace_back("the seed");
    return fmt::to_string(fmt::join(parts, " and "));
}

OpenedData open_data(const ViewSetup& setup) {
    if (!setup.data) return {.why_not = "the session names no data to open, as with a program's own dataset"};
    // A reader that was opened earlier outlives its folder.
    const std::filesystem::path& path = setup.data->source().path;
    if (std::error_code unknown; path.is_absolute() && !std::filesystem::exists(path, unknown) && !unknown)
        return {.why_not = fmt::format("the data is not at {}", path.string())};
    try {
        OpenedData opened{setup.data->reader()};
        const SampleLayout& layout = opened.reader->layout();
        opened.field = layout.find(setup.field).value_or(layout.main_field());
        for (const Field& field : layout.fields) opened.fields.push_back(field.name);
        opened.shown = opened.fields[opened.field];
        if (const auto mask = layout.find("mask"); mask && mask != layout.main_field()) {
            opened.fields.push_back(opened.fields[layout.main_field()] + " + mask");
            if (layout.find(setup.field)) return opened;
            opened.mask = mask;
            opened.shown = opened.fields.back();
        }
        return opened;
    } catch (const Error& error) {
        return {.why_not = fmt::format("the data cannot be opened ({})", error.what())};
    }
}

Sight OpenedData::masked(const Sight& sight, std::span<const StepSettings> transforms, const PickKey& key,
                         const SampleBuffer& sample) const {
    const SampleLayout& layout = reader->layout();
    const Chain chain = chain_of(transforms, layout, *mask);
    return with_mask(
        sight, chain.output_type(sample.extent),
        apply_chain(chain, key, sample.extent, sample.bytes.data() + layout.offset_of(*mask, sample.extent))
            .data());
}

void ViewTile::recompute(const Chain& chain, const SampleLayout& layout, std::size_t field,
                         const SampleBuffer& sample, OutputDtype output, int longest_side) {
    const Extent extent = sample.extent;
    try {
        const std::vector<std::byte> row =
            apply_chain(chain, key, extent, sample.bytes.data() + layout.offset_of(field, extent));
        sight = std::make_shared<Sight>(sight_of(chain.output_type(extent), row.data(), chain, longest_side));
        checksum = checksum_of(field == layout.main_field() ? narrowed(row, dtype_of(output)) : row);
        box = placement_of(chain, key, extent, layout.fields[field].type_at(extent)).kept;
    } catch (const ConfigError& error) {
        why_empty = error.what();
    }
}

std::optional<MixedRow> ViewTile::mix(const ViewMixer& mixer, const BatchPlace& place,
                                      const SampleBuffer& sample, int longest_side) {
    try {
        MixedRow mixed = mixer.mix(place.keys, place.row, sample);
        sight =
            std::make_shared<Sight>(sight_of(mixed.type, mixed.bytes.data(), mixer.chain(), longest_side));
        checksum = checksum_of(mixed.bytes);
        mixing = mixed.partner ? fmt::format("Mixed with {} ({})", mixed.partner->to_string(),
                                             mixer.summary(place.keys))
                               : "Not mixed";
        if (!label.empty() && mixed.partner) label += " + " + mixed.partner_label;
        return mixed;
    } catch (const ConfigError& error) {
        sight.reset();
        why_empty = error.what();
        return std::nullopt;
    }
}

void ViewTile::judge(const RunInfo& run) {
    // A key that comes twice has other partners each time.
    if (!mixing.empty() && record && delivery &&
        (record->step != delivery->step || record->row != delivery->row))
        record.reset();
    if (sight && run.own_transform && !(record && record->checksum == checksum)) {
        match = doubt.empty() ? Match::Transformed : Match::Doubtful;
    } else if (sight && record) {
        match = record->checksum == checksum ? Match::Verified : Match::Differs;
    } else {
        match = doubt.empty() ? Match::Unknown : Match::Doubtful;
    }
}

std::string ViewTile::name() const {
    if (!has_sample && !strip.empty()) return "Some sample";
    return has_sample ? fmt::format("Sample {}", key.sample) : fmt::format("Row {}", delivery->row);
}

Link ViewTile::link() const {
    if (!has_sample) return {Selection::of_step(delivery->step)};
    if (!delivery) return {Selection::of_pick(key)};
    return {Selection::of_pick(delivery->key, delivery->step)};
}

std::string ViewTile::hover() const {
    std::string text = look ? name() : key.to_string();
    const auto add = [&](const std::string& line) { text += line.empty() ? "" : "\n" + line; };
    if (!label.empty()) text += " · label " + label;
    add(origin);
    add(mixing);
    const bool had_tiers = delivery && delivery->pick.miss != MissReason::TierOff;
    add(delivery ? fmt::format(
                       "Step {}, row {}{}", format_count(static_cast<double>(delivery->step)), delivery->row,
                       had_tiers ? fmt::format(" · served by {}", title_of(delivery->pick.served)) : "")
        : measures.empty() ? "No delivery on record"
                           : measures);
    add(why_empty);
    if (look) {
        for (const std::string& fact : {look->type(), look->range_text(), look->contents(), look->note})
            add(fact);
    }
    if (is_odd()) add(fmt::format("Its values are {} times the usual row's", format_wide_figure(oddness)));
    if (!strip.empty()) add("Click to see it after each transform");
    if (sight) add(sight->text);
    if (sight && sight->non_finite > 0) add(format_counted(sight->non_finite, "element") + " NaN or Inf");
    if (!bad_fields.empty()) add("Not finite in " + bad_fields);
    if (!sight && record) add("The stored thumbnail");
    if (match == Match::Verified) add("Verified against its recorded checksum");
    if (match == Match::Differs) add("Differs from what the run saw, which is in its corner");
    if (match == Match::Transformed)
        add(record ? "Before the program's own transform; what the model saw is in its corner"
                   : "Before the program's own transform");
    if (match != Match::Verified && !doubt.empty()) add("Since the run began, " + doubt);
    return text;
}

std::string label_of(const SampleLayout& layout, const SampleBuffer& sample) {
    const std::optional<std::size_t> field = layout.find("label");
    if (!field) return {};
    const ArrayType type = layout.fields[*field].type_at(sample.extent);
    if (type.shape.element_count() != 1) return {};
    return format_element(type.dtype, sample.bytes.data() + layout.offset_of(*field, sample.extent), 0);
}

std::string doubt_about(const SampleReader& reader, std::int64_t sample, const RunInfo& run,
                        const std::string& recorded_origin) {
    const std::string origin = reader.has(sample) ? reader.origin(sample) : "";
    const std::string name = short_origin(origin, run.source_path);
    // The data as a whole may have moved.
    const bool is_same =
        !recorded_origin.empty() && origin.ends_with(short_origin(recorded_origin, run.source_path));
    if (!origin.empty() && !recorded_origin.empty() && !is_same) {
        return fmt::format("sample {} has changed from {} to {}", sample,
                           short_origin(recorded_origin, run.source_path), name);
    }
    if (modified_since(origin, run.started_at)) return name + " was modified";
    if (is_same || run.is_uncounted() || reader.size() == run.samples) return {};
    return fmt::format("the data has gone from {} to {}", format_count(static_cast<double>(run.samples)),
                       format_counted(reader.size(), "sample"));
}

ViewNotice notice_without_data(const std::string& why, bool has_thumbnails, const SessionReader& session,
                               std::int64_t near_step) {
    if (has_thumbnails) return {Ink::Wait, fmt::format("Showing stored thumbnails: {}.", why)};
    ViewNotice notice{Ink::Wait, fmt::format("No thumbnail was stored here, and {}.", why)};
    std::optional<std::int64_t>& nearest = notice.step_with_thumbnails;
    for (const std::int64_t step : session.viewed_steps()) {
        if (!nearest || std::abs(step - near_step) < std::abs(*nearest - near_step)) nearest = step;
    }
    return notice;
}

ViewNotice notice_before_transform(bool has_thumbnails) {
    return {Ink::Wait,
            fmt::format("Shown before the program's own transform, which cannot be replayed here.{}",
                        has_thumbnails ? " A corner has what the model saw." : "")};
}

std::vector<LegendEntry> tier_legend(const std::vector<ViewTile>& tiles) {
    std::vector<LegendEntry> legend;
    for (const Tier tier : kTiers) {
        const auto served = [&](const ViewTile& tile) {
            return tile.delivery && tile.delivery->pick.served == tier;
        };
        if (std::ranges::any_of(tiles, served)) legend.push_back({std::string(title_of(tier)), ink_of(tier)});
    }
    return legend;
}

}  // namespace feedscope
