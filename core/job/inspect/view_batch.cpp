#include "feedscope/inspect/view_batch.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/chart/listing.h"

namespace feedscope {
namespace {

// The more there are, the smaller they are shown.
int tile_side(std::size_t tiles) {
    return tiles <= 64 ? 256 : tiles <= 256 ? 160 : 96;
}

std::string rows_caption(std::uint64_t epoch, std::int64_t rows) {
    return fmt::format(
        "epoch {} · {}{}", epoch,
        std::cmp_greater(rows, kMostTiles) ? "the first " + format_count(kMostTiles) + " of " : "",
        format_counted(rows, "row"));
}

std::string why_no_rows(const SessionReader& session, const RunInfo& run, std::int64_t step) {
    if (!run.recorded)
        return "Batches were not recorded: run.record is false. One sample works without them.";
    if (step < session.step_count()) return "No row of this step is on record.";
    return session.state().is_live() ? "Waiting for this step." : "The run ended before this step.";
}

}  // namespace

const BatchSheet& BatchLab::advance(std::chrono::milliseconds patience, const std::stop_token& stop) {
    if (!std::exchange(has_begun_, true)) {
        data_ = open_data(setup_);
        sheet_.heading.title = "Step " + format_count(static_cast<double>(step_));
        plan_ ? follow_plan(*plan_) : read_session();
    } else if (chain_ || sheet_.kept) {
        const auto deadline = std::chrono::steady_clock::now() + patience;
        while (sheet_.pending > 0 && !stop.stop_requested()) {
            const std::size_t row = sheet_.tiles.size() - sheet_.pending--;
            if (chain_) {
                recompute(sheet_.tiles[row], *chain_);
            } else {
                sheet_.tiles[row].sight = sheet_.kept->sight(row, tile_side(sheet_.tiles.size()));
            }
            if (std::chrono::steady_clock::now() >= deadline) break;
        }
    }
    if (chain_) sheet_.notice = notice();
    return sheet_;
}

void BatchLab::follow_plan(const BatchPlan& plan) {
    std::string why_not = data_.why_not;
    try {
        if (data_.reader) {
            const Schedule schedule = plan.schedule(*data_.reader);
            const auto [epoch, step] =
                std::div(step_, schedule.has_step(step_) ? step_ + 1 : schedule.steps());
            const std::int64_t rows = schedule.rows_in(step);
            sheet_.heading.caption = rows_caption(epoch, rows) + " · sample:repeat:epoch";
            for (std::int64_t row = 0; row < std::min<std::int64_t>(rows, kMostTiles); ++row)
                sheet_.tiles.push_back({schedule.key_at(epoch, step * plan.batch_size + row)});
            if (has_mix(setup_.transforms)) {
                place_.keys.resize(rows);
                schedule.keys_at(epoch, step * plan.batch_size, place_.keys);
                drop_skipped(place_.keys, *data_.reader, setup_.data->source().on_error);
            }
            why_not = begin_recomputing();
        }
    } catch (const ConfigError& error) {
        why_not = error.what();
    }
    if (why_not.empty()) return;
    sheet_.why_empty = fmt::format("No batch can be made: {}.", why_not);
    sheet_.notice = {Ink::Violation, sheet_.why_empty};
}

std::string BatchLab::begin_recomputing() {
    if (!data_.reader) return data_.why_not;
    try {
        mixer_ = ViewMixer::of(data_.reader, setup_.transforms, setup_.output_dtype, data_.field);
        chain_ = chain_of(setup_.transforms, data_.reader->layout(), data_.field);
    } catch (const ConfigError& error) {
        return fmt::format("the data does not suit the transforms ({})", error.what());
    }
    if (mixer_) sheet_.heading.caption = mixer_->summary(place_.keys) + " · " + sheet_.heading.caption;
    sheet_.fields = data_.fields;
    sheet_.field = data_.shown;
    sheet_.pending = sheet_.tiles.size();
    return {};
}

void BatchLab::read_session() {
    const SessionReader session(setup_.session);
    const RunInfo run = session.info();
    const bool is_edited = !setup_.edits.empty();
    if (!is_edited) run_ = run;
    std::vector<Delivery> rows = deliveries_at(session, step_);
    if (std::optional<KeptBatch> kept = session.kept_batch(step_)) return show_kept(std::move(*kept), run);
    if (rows.empty()) {
        sheet_.why_empty = why_no_rows(session, run, step_);
        sheet_.awaits_rows = run.recorded && step_ >= session.step_count() && session.state().is_live();
        return;
    }
    std::string& caption = sheet_.heading.caption;
    caption = rows_caption(rows.front().key.epoch, std::ssize(rows));
    if (const auto record = session.step(step_); record && record->loss && !is_edited)
        caption += " · loss " + format_wide_figure(*record->loss);
    caption += " · sample:repeat:epoch";
    for (const Delivery& row : rows) place_.keys.push_back(row.key);
    rows.resize(std::min(rows.size(), kMostTiles));

    const bool is_main_field = !data_.reader || data_.field == data_.reader->layout().main_field();
    bool has_thumbnails = false;
    for (const Delivery& row : rows) {
        ViewTile tile{.key = row.key, .delivery = row, .origin = session.origin(row.key.sample)};
        // Thumbnails are of a step's first rows.
        if (is_main_field && !is_edited && (row.row == 0 || sheet_.tiles.back().record))
            tile.record = session.view(row.key);
        has_thumbnails |= tile.record.has_value();
        sheet_.tiles.push_back(std::move(tile));
    }
    sheet_.heading.legend = tier_legend(sheet_.tiles);

    const std::string why_not = begin_recomputing();
    if (why_not.empty()) return;
    sheet_.notice = notice_without_data(why_not, has_thumbnails, session, step_);
    for (ViewTile& tile : sheet_.tiles) tile.origin = short_origin(tile.origin, run.source_path);
}

void BatchLab::show_kept(KeptBatch batch, const RunInfo& run) {
    const KeptView& kept = *(sheet_.kept = std::make_shared<const KeptView>(std::move(batch), setup_.field));
    sheet_.notice = kept.notice();
    sheet_.fields = kept.fields();
    sheet_.field = kept.field();
    sheet_.why_empty = "No field of this batch has a row for each sample. Export it to see its values.";
    sheet_.pending = std::min(kept.rows(), kMostTiles);
    for (std::size_t row = 0; row < sheet_.pending; ++row)
        sheet_.tiles.push_back(kept.tile(row, run.source_path));
    if (sheet_.tiles.empty()) return;
    sheet_.heading.caption =
        fmt::format("{} · {}:repeat:epoch",
                    rows_caption(sheet_.tiles.front().key.epoch, static_cast<std::int64_t>(kept.rows())),
                    run.watched.has_indices ? "index" : "place");
}

void BatchLab::recompute(ViewTile& tile, const Chain& chain) {
    const SampleReader& reader = *data_.reader;
    const std::string& folder = setup_.data->source().path.native();
    if (run_) tile.doubt = doubt_about(reader, tile.key.sample, *run_, tile.origin);
    const bool exists = reader.has(tile.key.sample);
    tile.origin = short_origin(exists ? reader.origin(tile.key.sample) : tile.origin, folder);
    try {
        if (!exists) throw DataError(tile.origin, "the data no longer has this sample");
        reader.read(tile.key.sample, sample_);
        tile.label = label_of(reader.layout(), sample_);
        tile.recompute(chain, reader.layout(), data_.field, sample_, setup_.output_dtype,
                       tile_side(sheet_.tiles.size()));
        if (mixer_ && tile.sight) {
            place_.row = tile.delivery ? tile.delivery->row
                                       : std::ranges::find(place_.keys, tile.key) - place_.keys.begin();
            if (place_.row == std::ssize(place_.keys)) {
                tile.sight.reset();
                throw DataError(tile.origin, "it failed a moment ago");
            }
            tile.mix(*mixer_, place_, sample_, tile_side(sheet_.tiles.size()));
        }
        if (tile.sight && data_.mask)
            tile.sight =
                std::make_shared<Sight>(data_.masked(*tile.sight, setup_.transforms, tile.key, sample_));
    } catch (const DataError& error) {
        tile.why_empty = "Unreadable: " + error.reason();
    }
    if (run_) tile.judge(*run_);
}

ViewNotice BatchLab::notice() const {
    using Match = ViewTile::Match;
    const std::vector<ViewTile>& tiles = sheet_.tiles;
    const auto count = [&](Match match) { return std::ranges::count(tiles, match, &ViewTile::match); };
    const auto since = [&](Match match) {
        const std::string& doubt = std::ranges::find(tiles, match, &ViewTile::match)->doubt;
        return doubt.empty() ? " The data has changed, or is not the same at every read."
                             : fmt::format(" Since the run began, {}.", doubt);
    };
    const auto is_altered = [](const ViewTile& tile) {
        return tile.match == Match::Transformed && tile.record;
    };
    if (sheet_.pending > 0) {
        return {Ink::Secondary, fmt::format("Recomputing from {}: {} of {} rows.",
                                            run_ ? "the recorded keys" : "the open pipeline",
                                            tiles.size() - sheet_.pending, tiles.size())};
    }
    if (const std::int64_t rows = count(Match::Differs)) {
        return {Ink::Violation, fmt::format("Mismatch: the run recorded another checksum for {}.{}",
                                            format_counted(rows, "row"), since(Match::Differs))};
    }
    if (const std::int64_t rows = count(Match::Doubtful)) {
        return {Ink::Violation, fmt::format("{} may not be what the run saw.{}", format_counted(rows, "row"),
                                            since(Match::Doubtful))};
    }
    if (const std::int64_t rows = std::ranges::count(tiles, nullptr, &ViewTile::sight)) {
        const ViewTile& first = *std::ranges::find(tiles, nullptr, &ViewTile::sight);
        return {Ink::Violation, fmt::format("{} cannot be recomputed. {}: {}", format_counted(rows, "row"),
                                            first.origin, first.why_empty)};
    }
    if (!setup_.edits.empty())
        return {Ink::Wait, fmt::format("Edited: not what the run saw. You changed {}.", setup_.edits)};
    if (plan_) return {Ink::Secondary, "Computed from the open pipeline, as a run would."};
    if (count(Match::Transformed) > 0 &&
        (count(Match::Verified) == 0 || std::ranges::any_of(tiles, is_altered)))
        return notice_before_transform(std::ranges::any_of(tiles, is_altered));
    if (const std::int64_t rows = count(Match::Verified)) {
        return {Ink::Transform,
                fmt::format("Verified: recomputed as the model saw them, and the {} with a recorded checksum "
                            "had it again.",
                            format_counted(rows, "row"))};
    }
    return {Ink::Secondary, "Recomputed from the recorded keys and pipeline. This step has no checksums."};
}

}  // namespace feedscope
