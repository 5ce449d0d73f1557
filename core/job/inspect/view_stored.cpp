#include "feedscope/inspect/view_stored.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedscope/output/replay_command.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostStages = 64;
constexpr std::int64_t kEpochsSearched = 4;
constexpr int kKeptSide = 256;

std::string step_title(std::int64_t step) {
    return "Step " + format_count(static_cast<double>(step));
}

bool holds(const std::vector<std::int64_t>& steps, std::int64_t step) {
    return std::ranges::binary_search(steps, step);
}

std::set<std::int64_t> stored_steps(const SessionReader& session) {
    std::set<std::int64_t> steps;
    for (const std::int64_t step : session.kept_steps()) steps.insert(step);
    for (const std::int64_t step : session.portrayed_steps()) steps.insert(step);
    for (const std::int64_t step : session.viewed_steps()) steps.insert(step);
    return steps;
}

std::optional<std::int64_t> nearest_stored_step(const SessionReader& session, std::int64_t step) {
    std::set<std::int64_t> steps = stored_steps(session);
    std::erase_if(steps, [&](std::int64_t each) { return each < 0 || each == step; });
    if (steps.empty()) return std::nullopt;
    return std::ranges::min(steps, {}, [&](std::int64_t each) { return std::abs(each - step); });
}

std::optional<std::int64_t> step_of_sample(const SessionReader& session, const Selection& selection,
                                           const std::stop_token& stop) {
    const std::set<std::int64_t> stored = stored_steps(session);
    std::optional<std::int64_t> first;
    for (std::int64_t searched = 0; const EpochRecord& epoch : session.epochs()) {
        if (selection.pick && selection.pick->epoch != static_cast<std::uint64_t>(epoch.epoch)) continue;
        if (stop.stop_requested() || (first && ++searched == kEpochsSearched)) break;
        for (const Delivery& each : deliveries_of(session, *selection.sample, epoch.epoch, epoch.epoch + 1)) {
            if (selection.steps && !selection.steps->contains(each.step)) continue;
            if (stored.contains(each.step)) return each.step;
            if (!first) first = each.step;
        }
    }
    return first;
}

// Gathers one step's tiles.
class StoredRows {
public:
    StoredRows(const SessionReader& session, std::int64_t step)
        : session_(session), run_(session.info()), step_(step), deliveries_(deliveries_at(session, step)) {}

    BatchSheet read(const std::string& field, const std::stop_token& stop) && {
        const std::vector<Portrait> portraits = session_.portraits(step_);
        for (const Portrait& each : portraits) {
            if (each.stage == Portrait::kDelivered) add_tile(each.view, each.has_sample);
        }
        if (std::optional<KeptBatch> batch = session_.kept_batch(step_))
            add_kept(std::move(*batch), field, stop);
        knows_samples_ = std::ranges::all_of(sheet_.tiles, &ViewTile::has_sample);
        if (knows_samples_) add_views();
        add_strips(portraits);
        list_unstored();
        describe();
        return std::move(sheet_);
    }

private:
    std::int64_t rows_shown() const { return std::ssize(sheet_.tiles) - loose_strips_; }

    std::string origin_of(std::int64_t sample, const std::string& known) const {
        if (!known.empty() || !run_.offers().indices) return short_origin(known, run_.source_path);
        return short_origin(session_.origin(sample), run_.source_path);
    }

    void add_tile(const ViewRecord& view, bool has_sample) {
        if (sheet_.tiles.size() == kMostTiles) return;
        const auto look = std::make_shared<const RowLook>(look_of(view));
        sheet_.tiles.push_back(
            {.key = view.key,
             .delivery = Delivery{view.key, step_, view.row, {.miss = MissReason::TierOff}},
             .origin = has_sample ? origin_of(view.key.sample, view.origin) : "",
             .label = look->label,
             .look = look,
             .has_sample = has_sample});
    }

    // Its rows take the portraits' places, and keep their looks where those are of the field that is shown.
    void add_kept(KeptBatch batch, const std::string& field, const std::stop_token& stop) {
        const std::vector<std::int64_t> shape =
            sheet_.tiles.empty() ? std::vector<std::int64_t>() : sheet_.tiles.front().look->shape;
        const KeptView& kept =
            *(sheet_.kept = std::make_shared<const KeptView>(std::move(batch), field, shape));
        sheet_.fields = kept.fields();
        sheet_.field = kept.field();
        if (kept.rows() == 0) return;
        const std::vector<ViewTile> portrayed = std::exchange(sheet_.tiles, {});
        for (std::size_t row = 0; row < std::min(kept.rows(), kMostTiles) && !stop.stop_requested(); ++row) {
            ViewTile& tile = sheet_.tiles.emplace_back(kept.tile(row, run_.source_path));
            const auto portrait = std::ranges::find_if(portrayed, [&](const ViewTile& each) {
                return each.delivery->row == tile.delivery->row &&
                       (!each.has_sample || each.key.sample == tile.key.sample);
            });
            const bool is_portrayed = portrait != portrayed.end();
            if (is_portrayed && !portrait->label.empty()) tile.label = portrait->label;
            tile.look = std::make_shared<const RowLook>(kept.look(row));
            const RowLook* look =
                is_portrayed && kept.shows_portrayed_field() ? portrait->look.get() : nullptr;
            const bool has_portrait = look && (look->is_wide() || !look->thumbnail.empty());
            if (!has_portrait || (!look->is_wide() && look->shape == tile.look->shape)) {
                tile.sight = kept.sight(row, kKeptSide);
                if (has_portrait && tile.sight->form != Sight::Form::Picture) tile.sight.reset();
            }
            if (has_portrait) tile.look = portrait->look;
        }
    }

    void add_views() {
        for (const ViewRecord& view : session_.views_at(step_)) {
            const auto is_same = [&](const ViewTile& tile) { return tile.key.sample == view.key.sample; };
            if (std::ranges::none_of(sheet_.tiles, is_same)) add_tile(view, true);
        }
    }

    // A strip goes by its sample, since a collate_fn may have moved its row. One without a sample stands
    // apart, since a stream may shuffle after its transforms.
    void add_strips(std::span<const Portrait> portraits) {
        std::vector<ViewTile>& tiles = sheet_.tiles;
        for (auto first = portraits.begin(), end = first; first != portraits.end(); first = end) {
            end = std::find_if(first, portraits.end(),
                               [&](const Portrait& each) { return each.view.row != first->view.row; });
            const Portrait& last = *(end - 1);
            if (last.stage <= Portrait::kDelivered) continue;
            const auto may_own = [&](const ViewTile& tile) {
                return tile.strip.empty() && last.has_sample && tile.has_sample &&
                       tile.key.sample == last.view.key.sample;
            };
            auto owner = std::ranges::find_if(tiles, [&](const ViewTile& tile) {
                return tile.delivery->row == last.view.row && may_own(tile);
            });
            if (owner == tiles.end()) owner = std::ranges::find_if(tiles, may_own);
            const bool is_new = owner == tiles.end();
            if (is_new) {
                if (tiles.size() == kMostTiles) continue;
                add_tile(last.view, last.has_sample);
                owner = tiles.end() - 1;
                loose_strips_ += last.has_sample ? 0 : 1;
            }
            for (const Portrait& each : std::span(first, end)) {
                if (each.stage <= Portrait::kDelivered || owner->strip.size() == kMostStages) continue;
                RowLook look = look_of(each.view);
                look.title = each.title;
                owner->strip.push_back(std::make_shared<const RowLook>(std::move(look)));
            }
            if (is_new) owner->look = owner->strip.back();
        }
    }

    void list_unstored() {
        Listing& listing = sheet_.stored.emplace().unstored;
        listing.columns = {{run_.offers().indices ? "Sample" : "Place", 90, true}, {"File"}};
        std::multiset<std::int64_t> shown;
        for (const ViewTile& tile : sheet_.tiles) {
            if (tile.has_sample) shown.insert(tile.key.sample);
        }
        for (const Delivery& row : deliveries_) {
            if (shown.extract(row.key.sample) || listing.rows.size() == kMostTiles) continue;
            const auto& kept = sheet_.kept ? sheet_.kept->batch().rows : kNoRows;
            const auto named = std::ranges::find(kept, row.key, &KeptRow::key);
            const std::string origin = origin_of(row.key.sample, named == kept.end() ? "" : named->origin);
            listing.rows.push_back({{{fmt::to_string(row.key.sample), Ink::Accent},
                                     origin.empty() ? Cell{"not recorded", Ink::Secondary} : Cell{origin}},
                                    Link{Selection::of_pick(row.key, step_)}});
        }
        const std::int64_t count = std::ssize(listing.rows);
        listing.heading = knows_samples_ && !(sheet_.kept && sheet_.tiles.empty())
                              ? Heading{"Not stored", format_counted(count, "row")}
                              : Heading{"Its samples", "which row is whose cannot be told"};
    }

    void describe() {
        const std::vector<ViewTile>& tiles = sheet_.tiles;
        StoredStep& stored = *sheet_.stored;
        stored.step = step_;
        const std::optional<StepRecord> record = session_.step(step_);
        std::vector<std::string> caption;
        if (record) caption.push_back(fmt::format("epoch {}", record->epoch));
        if (const std::int64_t rows = sheet_.kept && sheet_.kept->rows() > 0
                                          ? static_cast<std::int64_t>(sheet_.kept->rows())
                                          : std::max(std::ssize(deliveries_), rows_shown())) {
            const bool is_part = rows_shown() > 0 && rows_shown() < rows;
            caption.push_back((is_part ? fmt::format("{} of ", rows_shown()) : "") +
                              format_counted(rows, "row"));
        }
        if (record && record->loss) caption.push_back("loss " + format_wide_figure(*record->loss));
        sheet_.heading = {step_title(step_), fmt::to_string(fmt::join(caption, " · ")), token_legend()};
        sheet_.notice = notice(record.has_value());
        if (tiles.empty() && sheet_.kept)
            sheet_.why_empty =
                "No field of this batch has a row for each sample. Export it to see its values.";
        // A spike's batch keeps its reason when it is replayed.
        const auto lacks_strip = [](const ViewTile& tile) { return tile.strip.empty(); };
        const bool is_complete =
            sheet_.kept && (sheet_.kept->reason() == "replay" ||
                            (!tiles.empty() && std::ranges::none_of(tiles, lacks_strip)));
        stored.may_be_replayed = record && !is_complete;
        if (stored.may_be_replayed) stored.why_no_replay = session_.why_no_replay();
    }

    std::vector<LegendEntry> token_legend() const {
        std::set<TokenRun::Kind> kinds;
        for (const ViewTile& tile : sheet_.tiles) {
            for (const TokenRun& run : tile.look->text) kinds.insert(run.kind);
        }
        kinds.erase(TokenRun::Kind::Plain);
        std::vector<LegendEntry> legend;
        std::ranges::transform(kinds, std::back_inserter(legend), legend_of);
        return legend;
    }

    ViewNotice notice(bool is_recorded) const {
        const std::vector<ViewTile>& tiles = sheet_.tiles;
        if (tiles.empty() && !sheet_.kept) {
            return {Ink::Wait,
                    is_recorded                     ? step_title(step_) + " is not stored."
                    : step_ < session_.step_count() ? "This step was not recorded."
                    : session_.state().is_live()    ? "Waiting for this step."
                                                    : "The run ended before this step.",
                    nearest_stored_step(session_, step_)};
        }
        ViewNotice notice{Ink::Secondary, "The rows as the loader delivered them."};
        if (sheet_.kept) {
            notice = sheet_.kept->notice();
        } else if (!knows_samples_) {
            notice.text += " Which row is whose sample cannot be told.";
        } else if (!sheet_.stored->unstored.rows.empty()) {
            notice.text = fmt::format("Only {} of this step's {} rows {} stored.", rows_shown(),
                                      format_count(static_cast<double>(std::ssize(deliveries_))),
                                      rows_shown() == 1 ? "is" : "are");
        }
        const auto has_note = [](const ViewTile& tile) { return !tile.look->note.empty(); };
        const auto is_stretched = [](const ViewTile& tile) {
            return !tile.look->is_wide() && tile.look->dtype.find("float") != std::string::npos;
        };
        if (const auto noted = std::ranges::find_if(tiles, has_note); noted != tiles.end()) {
            notice.text += " Note: " + noted->look->note;
        } else if (!sheet_.kept && std::ranges::any_of(tiles, is_stretched)) {
            notice.text += " Each picture is stretched to the range under it.";
        }
        return notice;
    }

    static inline const std::vector<KeptRow> kNoRows;

    const SessionReader& session_;
    const RunInfo run_;
    const std::int64_t step_;
    const std::vector<Delivery> deliveries_;
    BatchSheet sheet_;
    bool knows_samples_ = true;
    std::int64_t loose_strips_ = 0;  // tiles that are no row of the batch
};

}  // namespace

std::optional<std::int64_t> step_to_show(const SessionReader& session, const Selection& selection,
                                         const std::stop_token& stop) {
    if (selection.step()) return selection.step();
    if (selection.sample) {
        const std::optional<std::int64_t> step = step_of_sample(session, selection, stop);
        if (step || !selection.steps) return step;
    }
    if (const std::optional<StepRange>& range = selection.steps) {
        for (const std::int64_t step : session.kept_steps()) {
            if (range->contains(step)) return step;
        }
        const std::set<std::int64_t> stored = stored_steps(session);
        const auto first = stored.lower_bound(range->first);
        return first != stored.end() && range->contains(*first) ? *first : range->first;
    }
    if (const std::vector steps = session.portrayed_steps(true); !steps.empty()) return steps.front();
    const std::set<std::int64_t> stored = stored_steps(session);
    return stored.empty() ? 0 : *stored.begin();
}

BatchSheet stored_sheet(const std::filesystem::path& session, std::int64_t step, const std::string& field,
                        const std::stop_token& stop) {
    const SessionReader reader(session);
    BatchSheet sheet = StoredRows(reader, step).read(field, stop);
    sheet.stored->replay_command = replay_command(session, reader.info(), step);
    return sheet;
}

StoredStamp::StoredStamp(const std::filesystem::path& session, std::int64_t step) {
    std::error_code unknown;
    written = std::filesystem::last_write_time(session, unknown);
    const SessionReader reader(session);
    if (reader.state().is_live()) written = {};
    const std::vector<std::int64_t> with_strips = reader.portrayed_steps(true);
    const std::vector<std::int64_t> with_views = reader.viewed_steps();
    holdings = {
        step < reader.step_count(), holds(reader.kept_steps(), step), holds(reader.portrayed_steps(), step),
        holds(with_strips, step),   holds(with_views, step),          with_strips.empty(),
        with_views.empty()};
}

}  // namespace feedscope
