#include "feedscope/inspect/view_sample.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/chart/listing.h"
#include "feedscope/history/epoch_index.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostRows = 3;
constexpr int kTileSide = 256;
constexpr std::string_view kBeforeTheMix = "Shown before the mix";

// The page of repeats and epochs that has the key. Pages do not overlap, so choosing a view moves none.
SampleStudy empty_grid(const PickKey& key, std::int64_t repeats) {
    SampleStudy study{.key = key, .raw_heading = {"Raw sample"}};
    repeats = key.repeat < repeats ? repeats : 1;
    study.epochs_shown = SampleStudy::kColumns * (repeats == 1 ? kMostRows : 1);
    const std::uint64_t first_epoch = key.epoch - key.epoch % study.epochs_shown;
    const std::int64_t first_repeat = repeats == 1 ? key.repeat : key.repeat - key.repeat % kMostRows;
    const std::int64_t rows = repeats == 1 ? 1 : std::min(kMostRows, repeats - first_repeat);
    for (std::int64_t row = 0; row < rows; ++row) {
        if (repeats > 1) study.row_titles.push_back(fmt::format("Repeat {}", first_repeat + row));
        for (std::uint64_t column = 0; column < study.epochs_shown; ++column) {
            const PickKey each{key.sample, first_repeat + row, first_epoch + column, key.seed};
            if (each == key) study.chosen = study.tiles.size();
            if (repeats > 1 && row == 0) study.column_titles.push_back(fmt::format("Epoch {}", each.epoch));
            study.tiles.push_back({each});
        }
    }
    study.grid_heading = {"Views", repeats == 1 ? "by epoch" : "by repeat and epoch"};
    if (repeats > kMostRows) study.grid_heading.caption = fmt::format("{} of {} repeats", rows, repeats);
    study.transforms_heading = {"After each transform",
                                fmt::format("key {} · seed {}", key.to_string(), key.seed)};
    return study;
}

Heading raw_heading(const std::string& name, const Sight& raw) {
    Heading heading{raw.form == Sight::Form::Picture ? "Raw picture" : "Raw sample",
                    fmt::format("{} · {}", name, raw.type.to_string())};
    if (raw.form == Sight::Form::HeatMap && raw.range)
        heading.caption +=
            fmt::format(" · dark {:.3g}, bright {:.3g}", raw.range->least, raw.range->greatest);
    return heading;
}

void give_up(SampleStudy& study, const std::string& why) {
    study.transforms.front().why_empty = why;
    for (ViewTile& tile : study.tiles) tile.why_empty = why;
}

void compare_with_run(const SessionReader& session, const ViewSetup& setup, const OpenedData& data,
                      SampleStudy& study) {
    const RunInfo run = session.info();
    const std::string origin = session.origin(study.key.sample);
    const std::string doubt = data.reader ? doubt_about(*data.reader, study.key.sample, run, origin) : "";
    const bool is_main_field = !data.reader || data.field == data.reader->layout().main_field();
    if (!data.reader) {
        if (run.samples > 0) study.samples = run.samples;
        study.raw_heading.caption = short_origin(origin, run.source_path);
    }
    for (ViewTile& tile : study.tiles) {
        tile.doubt = doubt;
        if (!setup.edits.empty() || !tile.delivery) continue;
        if (is_main_field) tile.record = session.view(tile.key);
        tile.judge(run);
    }
}

void list_service(const ViewTile& tile, const RunInfo& run, DrawnParameters& facts) {
    if (!tile.delivery) return;
    const PickTrace& pick = tile.delivery->pick;
    if (!run.offers().tiers)
        return facts.push_back({"__getitem__", format_figure(pick.read_us / 1e3) + " ms"});
    facts.emplace_back("served by", title_of(pick.served));
    if (pick.source_us() == 0) return;
    facts.emplace_back("read", format_figure(pick.read_us / 1e3) + " ms");
    facts.emplace_back("decode", format_figure(pick.decode_us / 1e3) + " ms");
}

ViewNotice notice_of(const ViewSetup& setup, const ViewTile& tile) {
    const std::string since = tile.doubt.empty() ? "" : fmt::format(" Since the run began, {}.", tile.doubt);
    if (!tile.sight) {
        return {Ink::Violation,
                tile.record ? "Showing the stored thumbnail. " + tile.why_empty : tile.why_empty};
    }
    if (tile.mixing == kBeforeTheMix)
        return {Ink::Wait, "Shown before the mix, since this view is in no batch that is known."};
    if (!setup.edits.empty()) {
        return {Ink::Wait,
                fmt::format("Edited: not what the run saw. You changed {}.{}", setup.edits, since)};
    }
    if (setup.session.empty()) return {Ink::Secondary, "Computed from the open pipeline, as a run would."};
    if (tile.match == ViewTile::Match::Verified)
        return {Ink::Transform, "Verified: these bytes have the checksum that the run recorded."};
    if (tile.match == ViewTile::Match::Differs) {
        return {Ink::Violation,
                "Mismatch: the run recorded another checksum for this view." +
                    (since.empty() ? " The data has changed, or is not the same at every read." : since)};
    }
    if (tile.match == ViewTile::Match::Transformed) return notice_before_transform(tile.record.has_value());
    if (!since.empty()) return {Ink::Violation, "May not be what the run saw." + since};
    return {Ink::Secondary, tile.delivery ? "Recomputed from its key. The run kept no checksum of this view."
                                          : "Computed from its key. No delivery of this view is on record."};
}

}  // namespace

std::string refusal_of(const PickKey& key, std::int64_t samples, std::int64_t repeats) {
    if (key.sample < samples && key.repeat < repeats) return {};
    return fmt::format("There is no key {}: samples go from 0 to {}, and repeats from 0 to {}.",
                       key.to_string(), samples - 1, repeats - 1);
}

SampleStudy SampleLab::study(const ViewSetup& setup, PickKey key) {
    key.seed = setup.seed;
    const OpenedData data = open_data(setup);
    SampleStudy study = empty_grid(key, setup.repeats);
    study.transforms =
        list_transforms(setup.transforms, data.reader ? &data.reader->layout() : nullptr, data.field);
    if (data.reader) {
        recompute(setup, data, study);
    } else {
        give_up(study, fmt::format("Not recomputed: {}.", data.why_not));
    }
    if (setup.session.empty()) {
        mix(setup, data, nullptr, study);
        study.notice = notice_of(setup, study.tiles[study.chosen]);
        return study;
    }

    const SessionReader session(setup.session);
    const std::uint64_t first_epoch = study.tiles.front().key.epoch;
    read_deliveries(
        session,
        {setup.session, session.info().started_at, key.sample, first_epoch, first_epoch + study.epochs_shown},
        study);
    mix(setup, data, &session, study);
    compare_with_run(session, setup, data, study);
    const ViewTile& tile = study.tiles[study.chosen];
    const RunInfo run = session.info();
    list_service(tile, run, study.transforms.front().drawn);
    if (!study.transforms.front().array && tile.record) study.raw_heading.title = "Stored thumbnail";
    study.grid_heading.legend = tier_legend(study.tiles);
    const auto is_stored = [](const ViewTile& each) { return each.record.has_value(); };
    study.notice = data.reader || !setup.edits.empty()
                       ? notice_of(setup, tile)
                       : notice_without_data(data.why_not, std::ranges::any_of(study.tiles, is_stored),
                                             session, tile.delivery ? tile.delivery->step : 0);
    return study;
}

void SampleLab::decode(const OpenedData& data, std::int64_t sample) {
    Subject subject{data.reader, sample, data.field, data.reader->version_of(sample)};
    if (subject == subject_) return;
    subject_ = {};
    recomputed_.reset();
    data.reader->read(sample, sample_);
    const SampleLayout& layout = data.reader->layout();
    raw_ = transform_array(chain_of({}, layout, data.field), {}, sample_.extent,
                           layout.fields[data.field].type_at(sample_.extent),
                           sample_.bytes.data() + layout.offset_of(data.field, sample_.extent));
    subject_ = std::move(subject);
}

void SampleLab::recompute(const ViewSetup& setup, const OpenedData& data, SampleStudy& study) {
    const PickKey key = study.key;
    const SampleLayout& layout = data.reader->layout();
    const bool is_there = data.reader->has(key.sample);
    study.samples = data.reader->is_uncounted() ? std::nullopt : std::optional(data.reader->size());
    study.fields = data.fields;
    study.field = data.shown;
    if (!is_there || key.repeat >= setup.repeats)
        return give_up(study, refusal_of(key, data.reader->size(), setup.repeats));
    const std::string origin = short_origin(data.reader->origin(key.sample), setup.data->source().path);
    study.raw_heading.caption = origin;
    try {
        decode(data, key.sample);
    } catch (const DataError& error) {
        return give_up(study, fmt::format("Cannot read {}: {}", origin, error.reason()));
    }
    if (recomputed_ && setup == setup_ && recomputed_->key == key) {
        study = *recomputed_;
        return;
    }

    const std::string label = label_of(layout, sample_);
    study.raw_heading = raw_heading(data.field == layout.main_field() ? origin : study.field, raw_->sight);
    study.transforms.front().array = raw_;
    if (!label.empty()) study.transforms.front().drawn.emplace_back("label", label);
    const std::string failure =
        follow_transforms(study.transforms, setup.transforms, layout, data.field, key, sample_.extent);
    const std::optional<Chain> chain =
        failure.empty() ? std::optional(last_array(study.transforms)->chain) : std::nullopt;
    for (ViewTile& tile : study.tiles) {
        tile.origin = origin;
        tile.why_empty = failure;
        if (chain) tile.recompute(*chain, layout, data.field, sample_, setup.output_dtype, kTileSide);
        if (tile.sight && data.mask)
            tile.sight =
                std::make_shared<Sight>(data.masked(*tile.sight, setup.transforms, tile.key, sample_));
    }
    for (TransformView& view : study.transforms) {
        if (!view.array || !data.mask) continue;
        auto array = std::make_shared<TransformArray>(*view.array);
        array->sight = data.masked(
            array->sight, std::span(setup.transforms).first(view.index ? *view.index + 1 : 0), key, sample_);
        view.array = array;
    }
    setup_ = setup;
    recomputed_ = study;
}

void SampleLab::mix(const ViewSetup& setup, const OpenedData& data, const SessionReader* session,
                    SampleStudy& study) const {
    if (!study.tiles[study.chosen].sight) return;
    std::optional<ViewMixer> mixer;
    try {
        mixer = ViewMixer::of(data.reader, setup.transforms, setup.output_dtype, data.field);
    } catch (const ConfigError& error) {
        for (ViewTile& tile : study.tiles)
            std::tie(tile.sight, tile.why_empty) = std::pair(nullptr, error.what());
    }
    std::optional<MixedRow> chosen;
    const OnError on_error = setup.data->source().on_error;
    const bool follows_plan = setup.plan && (session == nullptr || !session->info().own_sampler);
    for (ViewTile& tile : study.tiles) {
        if (!mixer || !tile.sight) continue;
        const bool is_chosen = tile.key == study.key;
        std::optional<BatchPlace> place;
        if (tile.delivery && setup.edits.empty()) {
            place = recorded_place(*session, tile.delivery->step, tile.delivery->row);
        } else if (follows_plan && (is_chosen || on_error == OnError::Stop)) {
            // Where rows may be skipped, each tile would cost the reading of a batch.
            place = planned_place(*setup.plan, tile.key, *data.reader, on_error);
        }
        tile.mixing = kBeforeTheMix;
        if (!place) continue;
        std::optional<MixedRow> mixed = tile.mix(*mixer, *place, sample_, kTileSide);
        if (is_chosen) chosen = std::move(mixed);
    }
    follow_mix(study.transforms, chosen);
    if (study.tiles[study.chosen].sight) return;
    for (TransformView& view : study.transforms) {
        if (view.index && view.array && transform_spec(view.title).mixes())
            view = {view.index, view.title, true, view.parameters, {}, nullptr, "This transform failed"};
    }
}

void SampleLab::read_deliveries(const SessionReader& session, const History& wanted, SampleStudy& study) {
    if (wanted != history_) {
        history_ = wanted;
        deliveries_.clear();
        read_until_epoch_ = wanted.first_epoch;
    }
    const RunInfo run = session.info();
    const auto end = !run.offers().schedule
                         ? wanted.end_epoch
                         : std::min(wanted.end_epoch, static_cast<std::uint64_t>(run.epochs));
    if (read_until_epoch_ < end) {
        // The epoch under way is read again next time.
        std::erase_if(deliveries_, [&](const Delivery& each) { return each.key.epoch >= read_until_epoch_; });
        std::ranges::copy(deliveries_of(session, wanted.sample, static_cast<std::int64_t>(read_until_epoch_),
                                        static_cast<std::int64_t>(end)),
                          std::back_inserter(deliveries_));
        const auto whole_epochs = static_cast<std::uint64_t>(EpochIndex(session.epochs()).latest());
        read_until_epoch_ = std::max(read_until_epoch_, whole_epochs);
    }
    study.awaits_deliveries = read_until_epoch_ < end && run.recorded && session.state().is_live();
    for (const Delivery& delivery : deliveries_) {
        for (ViewTile& tile : study.tiles) {
            if (tile.key.repeat == delivery.key.repeat && tile.key.epoch == delivery.key.epoch)
                tile.delivery = delivery;
        }
    }
}

}  // namespace feedscope
