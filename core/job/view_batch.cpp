#include "feedscope/job/view_batch.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/listing.h"
#include "feedscope/base/error.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostTiles = 2048;

// The more there are, the smaller they are shown.
int tile_side(std::size_t tiles) {
    return tiles <= 64 ? 256 : tiles <= 256 ? 160 : 96;
}

std::string why_no_rows(const SessionReader& session, const RunInfo& run, std::int64_t step) {
    if (!run.recorded)
        return "Batches were not recorded: run.record is false. One sample works without them.";
    if (step < session.step_count()) return "No row of this step is on record.";
    return session.state().is_live() ? "Waiting for this step." : "The run ended before this step.";
}

}  // namespace

const BatchSheet& BatchLab::advance(std::chrono::milliseconds patience, const std::stop_token& stop) {
    if (!run_) {
        read_session();
    } else if (chain_) {
        const auto deadline = std::chrono::steady_clock::now() + patience;
        while (sheet_.pending > 0 && !stop.stop_requested()) {
            recompute(sheet_.tiles[sheet_.tiles.size() - sheet_.pending--], *chain_);
            if (std::chrono::steady_clock::now() >= deadline) break;
        }
    }
    if (chain_) sheet_.notice = notice();
    return sheet_;
}

void BatchLab::read_session() {
    data_ = open_data(setup_);
    const SessionReader session(setup_.session);
    const RunInfo& run = run_.emplace(session.info());
    std::vector<Delivery> rows = deliveries_at(session, step_);
    sheet_.heading.title = "Step " + format_count(static_cast<double>(step_));
    if (rows.empty()) {
        sheet_.why_empty = why_no_rows(session, run, step_);
        sheet_.awaits_rows = run.recorded && step_ >= session.step_count() && session.state().is_live();
        return;
    }
    std::string& caption = sheet_.heading.caption;
    caption = fmt::format("epoch {} · {}{}", rows.front().key.epoch,
                          rows.size() > kMostTiles ? "the first " + format_count(kMostTiles) + " of " : "",
                          format_counted(std::ssize(rows), "row"));
    if (const auto record = session.step(step_); record && record->loss)
        caption += " · loss " + format_wide_figure(*record->loss);
    caption += " · sample:repeat:epoch";
    rows.resize(std::min(rows.size(), kMostTiles));

    const bool is_main_field = !data_.reader || data_.field == data_.reader->layout().main_field();
    bool has_thumbnails = false;
    for (const Delivery& row : rows) {
        ViewTile tile{.key = row.key, .delivery = row, .origin = session.origin(row.key.sample)};
        // Thumbnails are of a step's first rows.
        if (is_main_field && (row.row == 0 || sheet_.tiles.back().record))
            tile.record = session.view(row.key);
        has_thumbnails |= tile.record.has_value();
        sheet_.tiles.push_back(std::move(tile));
    }
    sheet_.heading.legend = tier_legend(sheet_.tiles);

    try {
        if (data_.reader) {
            chain_ = chain_of(setup_.steps, data_.reader->layout(), data_.field);
            sheet_.fields = data_.fields;
            sheet_.field = data_.shown;
            sheet_.pending = sheet_.tiles.size();
            return;
        }
    } catch (const ConfigError& error) {
        data_.why_not = fmt::format("the data no longer suits the steps ({})", error.what());
    }
    sheet_.notice = notice_without_data(data_.why_not, has_thumbnails, session, step_);
    for (ViewTile& tile : sheet_.tiles) tile.origin = short_origin(tile.origin, run.source_path);
}

void BatchLab::recompute(ViewTile& tile, const Chain& chain) {
    const SampleReader& reader = *data_.reader;
    const std::string& folder = setup_.data->source().path.native();
    if (run_) tile.doubt = doubt_about(reader, tile.key.sample, *run_, tile.origin);
    const bool exists = tile.key.sample < reader.size();
    tile.origin = short_origin(exists ? reader.origin(tile.key.sample) : tile.origin, folder);
    try {
        if (!exists) throw DataError(tile.origin, "the data no longer has this sample");
        reader.read(tile.key.sample, sample_);
        tile.label = label_of(reader.layout(), sample_);
        tile.recompute(chain, reader.layout(), data_.field, sample_, tile_side(sheet_.tiles.size()));
        if (tile.sight && data_.mask)
            tile.sight = std::make_shared<Sight>(data_.masked(*tile.sight, setup_.steps, tile.key, sample_));
    } catch (const DataError& error) {
        tile.why_empty = "Unreadable: " + error.reason();
    }
    tile.judge();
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
    if (sheet_.pending > 0) {
        return {Ink::Secondary, fmt::format("Recomputing from the recorded keys: {} of {} rows.",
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
    if (const std::int64_t rows = count(Match::Verified)) {
        return {Ink::Transform,
                fmt::format("Verified: recomputed as the model saw them, and the {} with a recorded checksum "
                            "had it again.",
                            format_counted(rows, "row"))};
    }
    return {Ink::Secondary, "Recomputed from the recorded keys and pipeline. This step has no checksums."};
}

}  // namespace feedscope
