#include "feedscope/inspect/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "feedscope/base/error.h"
#include "feedscope/block/value_at.h"
#include "feedscope/pick/sampler.h"

namespace feedscope {
namespace {

// Decoding costs more than transforming, so each sample gives several views.
constexpr std::int64_t kMostSurveyedSamples = 250;
constexpr int kSurveyTileSide = 128;

std::optional<double> measure_of(const Survey::View& view, SurveyOrder order) {
    return order == SurveyOrder::Shuffled ? std::nullopt : view.measures[static_cast<std::size_t>(order)];
}

std::string measure_text(double measure, SurveyOrder order) {
    return order == SurveyOrder::LeastContrast ? format_wide_figure(measure) : format_percent(measure) + "%";
}

std::optional<FiniteRange> range_among(const Survey& survey, SurveyOrder order) {
    std::optional<FiniteRange> range;
    for (const Survey::View& view : survey.views) {
        if (const std::optional<double> each = measure_of(view, order))
            range = range ? FiniteRange{std::min(range->least, *each), std::max(range->greatest, *each)}
                          : FiniteRange{*each, *each};
    }
    return range;
}

// Empty if it holds NaN or Inf.
std::optional<double> contrast_of(const ArrayType& type, const std::byte* row, const Chain& chain) {
    const ArrayGrid grid(type.shape);
    // A prime, so that it does not keep to some of the columns.
    const std::int64_t stride = grid.cells() > 16384 ? 13 : 1;
    double variance = 0;
    for (std::int64_t channel = 0; channel < grid.channels && grid.cells() > 0; ++channel) {
        const std::int64_t first = channel * grid.cells();
        const auto origin = value_at<double>(type.dtype, row, first);
        double count = 0;
        double sum = 0;
        double squares = 0;
        for (std::int64_t i = first; i < first + grid.cells(); i += stride, ++count) {
            const double value = value_at<double>(type.dtype, row, i) - origin;
            sum += value;
            squares += value * value;
        }
        const double gain =
            chain.is_reversible() ? chain.unnormalized(channel, 1) - chain.unnormalized(channel, 0) : 1;
        variance += gain * gain * std::abs(squares - sum * sum / count) / count;
    }
    return std::isfinite(variance) ? std::optional(std::sqrt(variance / static_cast<double>(grid.channels)))
                                   : std::nullopt;
}

std::optional<double> erased_share(std::span<const Pass> passes) {
    std::optional<double> share;
    for (const Pass& pass : passes) {
        if (pass.pixel_kernel != PixelKernel::Erasure) continue;
        const double own = static_cast<double>(pass.erasure.height) * pass.erasure.width /
                           pass.rows.output() / pass.columns.output();
        share = std::min(share.value_or(0) + own, 1.0);
    }
    return share;
}

std::string measures_in_words(const Survey::View& view) {
    const auto& [kept, contrast, erased] = view.measures;
    std::vector<std::string> parts;
    if (kept) parts.push_back(measure_text(*kept, SurveyOrder::SmallestCrop) + " of the picture");
    if (contrast) parts.push_back("contrast " + measure_text(*contrast, SurveyOrder::LeastContrast));
    if (erased) parts.push_back(measure_text(*erased, SurveyOrder::MostErased) + " erased");
    return fmt::to_string(fmt::join(parts, " · "));
}

// A line for each transform, since the names of those that run as one would not fit on a line.
Listing times_listing(std::span<const TransformRecord> groups) {
    Listing listing{.heading = {"CPU time", "µs a view, here"}, .columns = {{}, {"", 62, true}}};
    for (const TransformRecord& group : groups) {
        for (std::size_t at = 0, end = 0; end != std::string::npos; at = end + 1) {
            end = group.name.find(" + ", at);
            listing.rows.push_back(
                {{{group.name.substr(at, end - at)},
                  {at == 0 ? format_figure(1000 * group.ms / static_cast<double>(group.calls)) : ""}}});
        }
    }
    return listing;
}

}  // namespace

bool Survey::can_sort(SurveyOrder order) const {
    const std::optional<FiniteRange> range = range_among(*this, order);
    return order == SurveyOrder::Shuffled ||
           (range && range->greatest - range->least > 1e-9 * range->greatest);
}

std::vector<ViewTile> Survey::sorted(SurveyOrder order, const std::vector<std::size_t>* some) const {
    std::vector<std::size_t> places(views.size());
    std::iota(places.begin(), places.end(), 0);
    if (some != nullptr) places = *some;
    std::ranges::stable_sort(places, {}, [&](std::size_t place) {
        const View& view = views[place];
        // Otherwise a sample's views would lie side by side.
        const double measure = measure_of(view, order).value_or(static_cast<double>(view.tile.key.epoch));
        return std::pair(view.tile.sight && view.tile.sight->non_finite == 0,
                         order == SurveyOrder::MostErased ? -measure : measure);
    });
    std::vector<ViewTile> tiles;
    tiles.reserve(places.size());
    for (const std::size_t place : places) {
        tiles.push_back(views[place].tile);
        if (const std::optional<double> measure = measure_of(views[place], order))
            tiles.back().figure = measure_text(*measure, order);
    }
    return tiles;
}

std::string Survey::spread(SurveyOrder order) const {
    const std::optional<FiniteRange> range = range_among(*this, order);
    if (!range) return {};
    const std::string ends =
        measure_text(range->least, order) + " to " + measure_text(range->greatest, order);
    if (order == SurveyOrder::LeastContrast) return "standard deviation " + ends;
    if (order == SurveyOrder::MostErased) return ends + " erased";
    return ends + (has_warp ? " kept, up to the warp" : " of the picture kept");
}

const Survey& SurveyLab::advance(std::chrono::milliseconds patience, const std::stop_token& stop) {
    if (!chain_ && !survey_.is_complete) open();
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (survey_.samples < planned_samples_ && !stop.stop_requested()) {
        add_sample();
        if (std::chrono::steady_clock::now() >= deadline) break;
    }
    survey_.is_complete = survey_.samples == planned_samples_;
    survey_.histograms = draws_.histograms();
    if (clock_) survey_.times = times_listing(clock_->totals());
    survey_.notice = notice();
    return survey_;
}

void SurveyLab::open() {
    data_ = open_data(setup_);
    survey_.fields = data_.fields;
    survey_.field = data_.shown;
    try {
        if (!data_.reader) throw ConfigError(data_.why_not);
        chain_ = chain_of(setup_.transforms, data_.reader->layout(), data_.field);
        planned_samples_ = std::min(data_.reader->size(), kMostSurveyedSamples);
    } catch (const ConfigError& error) {
        survey_.why_empty = fmt::format("No views can be made: {}.", error.what());
    }
}

void SurveyLab::add_sample() {
    const SampleReader& reader = *data_.reader;
    const std::int64_t sample = RandomSampler(reader.size(), 0).pick_at(0, survey_.samples);
    ViewTile tile{.key = {.sample = sample, .seed = setup_.seed},
                  .origin = short_origin(reader.origin(sample), setup_.data->source().path)};
    const std::int64_t count =
        Survey::kViews / planned_samples_ + (survey_.samples < Survey::kViews % planned_samples_ ? 1 : 0);
    ++survey_.samples;
    try {
        reader.read(sample, sample_);
        tile.label = label_of(reader.layout(), sample_);
        for (std::int64_t epoch = 0; epoch < count; ++epoch) {
            Survey::View view{tile};
            view.tile.key.epoch = epoch;
            make(view);
            survey_.views.push_back(std::move(view));
        }
        return;
    } catch (const DataError& error) {
        tile.why_empty = "Unreadable: " + error.reason();
    } catch (const ConfigError& error) {
        tile.why_empty = error.what();
    }
    survey_.views.push_back({std::move(tile)});
}

void SurveyLab::make(Survey::View& view) {
    const Chain& chain = *chain_;
    const SampleLayout& layout = data_.reader->layout();
    const PickKey& key = view.tile.key;
    const Extent extent = sample_.extent;
    const ArrayType raw = layout.fields[data_.field].type_at(extent);
    const ArrayType type = chain.output_type(extent);
    const std::byte* row = sample_.bytes.data() + layout.offset_of(data_.field, extent);
    if (!chain.empty()) {
        row_.resize(type.bytes());
        chain.plan(key, extent, passes_);
        if (!clock_) clock_.emplace(std::vector(1, chain.fused(extent)));
        clock_->run(0, passes_, row, row_.data(), scratch_);
        row = row_.data();
    }
    const Sight sight = sight_of(type, row, chain, kSurveyTileSide);
    view.tile.sight = std::make_shared<const Sight>(
        data_.mask ? data_.masked(sight, setup_.transforms, key, sample_) : sight);

    const RawPlacement placement = placement_of(chain, key, extent, raw);
    const RawBox& box = placement.kept;
    const ArrayGrid grid(raw.shape);
    const double kept = box.empty() ? 0
                                    : (box.right - box.left) * (box.bottom - box.top) /
                                          static_cast<double>(grid.height * grid.width);
    survey_.has_warp = placement.warps > 0;
    view.measures = {kept, contrast_of(type, row, chain), erased_share(passes_)};
    view.tile.measures = measures_in_words(view);
    draws_.add(survey_.views.size(), raw, chain.describe(key, extent));
}

ViewNotice SurveyLab::notice() const {
    if (!survey_.why_empty.empty()) return {Ink::Violation, survey_.why_empty};
    const auto has_failed = [](const Survey::View& view) { return !view.tile.sight; };
    if (const std::int64_t failed = std::ranges::count_if(survey_.views, has_failed)) {
        return {Ink::Violation,
                fmt::format("No view could be made of {}. Point at the first tiles for the reasons.",
                            format_counted(failed, "sample"))};
    }
    const std::int64_t all = data_.reader->size();
    const std::string samples =
        survey_.samples == all ? "every sample"
                               : fmt::format("{} of the {}", survey_.samples, format_counted(all, "sample"));
    const char* const unmixed =
        has_mix(setup_.transforms) ? " Shown before the mix, which needs a batch." : "";
    if (setup_.edits.empty())
        return {Ink::Secondary, fmt::format("Computed from {}, as a run would.{}", samples, unmixed)};
    return {Ink::Wait, fmt::format("Edited: not what the run saw. Computed from {}.{}", samples, unmixed)};
}

}  // namespace feedscope
