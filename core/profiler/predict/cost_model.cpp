#include "feedscope/predict/cost_model.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "feedscope/base/error.h"
#include "feedscope/base/statistics.h"
#include "feedscope/base/text.h"
#include "feedscope/history/recorded_pipeline.h"
#include "feedscope/history/run_figures.h"
#include "feedscope/history/warm_epochs.h"
#include "feedscope/pick/rng.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/predict/steady_costs.h"
#include "feedscope/residency/planner.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostSamplesTracked = 1 << 17;
constexpr std::int64_t kMostPicksRead = 1 << 18;
// What a random resized crop takes of a whole JPEG's decoding: all rows above it are still unpacked.
constexpr double kUsualCroppedDecoding = 0.65;
// In nanoseconds, for a file in the page cache.
constexpr double kOpeningAFile = 5'000;
constexpr double kReadingAStoredByte = 0.12;

Pipeline pipeline_of(const RunInfo& info) {
    try {
        return recorded_pipeline(info);
    } catch (const ConfigError& error) {
        throw SessionError(std::string("the session's settings cannot be read: ") + error.what());
    }
}

struct Sighting {
    std::int64_t sample = -1;
    std::int64_t source_us = 0;  // the least, since the machine only ever adds to it
    std::int64_t decode_us = 0;
    std::int64_t bytes = 0;
};

std::vector<Sighting> sightings_of(const SessionReader& session, const RunInfo& info, bool is_remote) {
    std::vector<Sighting> sightings(std::min(info.samples, kMostSamplesTracked));
    session.for_each_picks(0, divide_up(kMostPicksRead, info.batch_size),
                           [&](std::int64_t, const auto& picks) {
                               for (const PickTrace& pick : picks) {
                                   if (pick.served < Tier::Disk) continue;
                                   Sighting& seen = sightings[pick.sample % sightings.size()];
                                   if (seen.sample < 0) seen = {.sample = pick.sample, .bytes = pick.bytes};
                                   const std::int64_t us = is_remote ? pick.decode_us : pick.source_us();
                                   if (seen.sample == pick.sample && pick.served == Tier::Source &&
                                       (seen.source_us == 0 || us < seen.source_us))
                                       seen = {pick.sample, us, pick.decode_us, pick.bytes};
                               }
                           });
    return sightings;
}

void measure_samples(const SessionReader& session, const Cost& source, CostModel& model) {
    const RunInfo& info = model.info;
    const std::vector<Sighting> sightings = sightings_of(session, info, model.is_remote);
    std::vector<std::size_t> seen;
    Sighting sum;
    std::int64_t timed = 0;
    for (std::size_t index = 0; index < sightings.size(); ++index) {
        const Sighting& each = sightings[index];
        if (each.sample < 0) continue;
        seen.push_back(index);
        timed += each.source_us > 0 ? 1 : 0;
        sum = {0, sum.source_us + each.source_us, sum.decode_us + each.decode_us, sum.bytes + each.bytes};
    }
    model.samples_seen = std::ssize(seen);
    model.source_decodes = timed > 0
                               ? 2000 * ratio_of(sum.decode_us, timed) > ratio_of(source.cpu, source.count)
                               : info.sizes_vary;
    if (seen.empty()) {
        model.samples = {{1, std::llround(model.kept_bytes())}};
        return;
    }

    // Where workers had to queue for cores, a sample's own time is mostly luck.
    constexpr double kQuickestTellingUs = 20;
    const bool times_tell = source.queued < (source.cpu + (model.is_remote ? 0 : source.asleep)) / 4 &&
                            ratio_of(sum.source_us, timed) > kQuickestTellingUs;
    Rng rng(info.seed);
    for (const Sighting& own : sightings) {
        const Sighting& each = own.sample >= 0 ? own : sightings[seen[rng.below(seen.size())]];
        const double weight = times_tell && each.source_us > 0
                                  ? ratio_of(each.source_us * timed, sum.source_us)
                              : info.sizes_vary ? ratio_of(each.bytes * model.samples_seen, sum.bytes)
                                                : 1;
        model.samples.push_back(
            {static_cast<float>(weight), info.sizes_vary ? each.bytes : info.sample_bytes});
    }
}

// With the planner's padding, and a little more since that depends on the order in which sizes come.
std::int64_t bytes_to_hold(const CostModel& model, std::int64_t most_placed) {
    const std::int64_t count = std::min(model.info.samples, most_placed);
    PerTier<std::int64_t> budgets;
    budgets[Tier::Ram] = std::int64_t{1} << 60;
    Planner planner(Schedule({.samples = count, .batch_size = 1}), {budgets, Policy::Fill});
    for (std::int64_t sample = 0; sample < count; ++sample)
        planner.place(sample, model.sample(sample).bytes, 0, sample);
    const double margin = model.info.sizes_vary ? 1.03 : count < model.info.samples ? 1.01 : 1;
    return static_cast<std::int64_t>(margin * static_cast<double>(planner.used_bytes()[Tier::Ram]) *
                                     ratio_of(model.info.samples, count));
}

bool crops_jpeg_files(const SessionReader& session, const CostModel& model) {
    const std::vector<StepSettings>& steps = model.pipeline.transform;
    const auto first = std::ranges::find_if(steps, &StepSettings::enabled);
    if (first == steps.end() || !transform_spec(first->op).crops_any_area || model.has_own_memory())
        return false;
    const std::vector<ViewRecord> views = session.latest_views();
    return !views.empty() && lower_case(views.front().origin).find(".jp") != std::string::npos;
}

void measure_pictures(const SessionReader& session, const PerTask<Cost>& all, CostModel& model) {
    // Later epochs read the source for only some of the samples.
    const std::int64_t first = session.epochs().front().epoch;
    const PerTask<Cost> cold = session.costs(first, first + 1);
    const PerTask<Cost>& costs = cold[Task::Source].count > 0 ? cold : all;
    const auto mean = [&](Task task) { return ratio_of(costs[task].bytes, costs[task].count); };
    const double decoded = mean(costs[Task::Source].count > 0 ? Task::Source : Task::Decode);
    model.decoded_bytes = decoded > 0 ? decoded : static_cast<double>(model.info.sample_bytes);
    model.stored_bytes = mean(Task::Stored);
    if (model.stored_bytes == 0 && model.keep == Keep::Encoded)
        model.stored_bytes =
            std::max(ratio_of(all[Task::DiskFirstRead].bytes, all[Task::DiskFirstRead].count), 1.0);

    model.pictures = std::make_shared<const PictureModel>(session.pictures());
    if (model.pictures->is_timed()) {
        const PictureModel::Work work = model.pictures->mean_work(model.pipeline.source.short_side);
        model.cropped_decoding = work.crop / work.whole;
    } else if (crops_jpeg_files(session, model)) {
        model.cropped_decoding = kUsualCroppedDecoding;
    }
    if (model.cropped_decoding < 1) model.cropped_reads = model.keep == Keep::Encoded ? 1 : 0;
}

bool do_copies_fall_short(const PerTask<Cost>& warm, const CostModel& model) {
    const std::int64_t room = model.pipeline.tiers.disk.resolve(model.info.available_bytes[Tier::Disk]);
    return model.is_remote && model.info.source_kind == "shards" && !model.store &&
           warm[Task::Source].count < kEnoughToMeasure &&
           model.fetched_bytes() * static_cast<double>(model.info.samples) > static_cast<double>(room);
}

// The part of a read from the source that is not decoding.
double reading_cpu(const CostModel& model) {
    return std::min(kOpeningAFile + kReadingAStoredByte * model.stored_bytes,
                    model.loads[Task::Source].value_or(Load()).cpu / 2);
}

void measure_loads(const PerTask<Cost>& all, const PerTask<Cost>& warm, CostModel& model) {
    for (std::size_t number = 0; number < kTaskCount; ++number) {
        const auto task = static_cast<Task>(number);
        const bool is_warm = warm[task].count >= std::min(kEnoughToMeasure, all[task].count / 4 + 1);
        const PerTask<Cost>& costs = is_warm ? warm : all;
        const Cost& cost = costs[task];
        std::int64_t units = by_the_byte(task) ? cost.bytes : cost.count;
        // A replay knows the samples' sizes, and not which part of each is uploaded.
        if (task == Task::Upload) units = std::max(units, costs[Task::DeviceRow].bytes);
        if (units == 0) continue;
        Load load{ratio_of(cost.cpu, units), ratio_of(cost.asleep, units)};
        if (model.is_remote && (task == Task::Source || task == Task::Measure)) load.asleep = 0;
        if (task == Task::Source) {
            model.source_was_cold = !is_warm;
            if (model.cropped_reads && model.pipeline.tiers.disk_dir.empty() && model.keep == Keep::Decoded)
                model.cropped_reads =
                    1 - ratio_of(costs[Task::RamFill].count + costs[Task::DiskFill].count, units);
            // The samples that warm epochs miss tend to be the larger ones.
            if (cost.bytes > 0)
                load.cpu *= ratio_of(all[task].bytes, all[task].count) / ratio_of(cost.bytes, cost.count);
            load.cpu /= 1 - model.cropped_reads.value_or(0) * (1 - model.cropped_decoding);
        }
        model.loads[task] = load;
    }
    if (model.keep != Keep::Encoded || !model.loads[Task::Source]) return;
    // A first read also looks for damage beyond its crop, so hits say better what a later read would take.
    const double reading = reading_cpu(model);
    double& whole = model.loads[Task::Source]->cpu;
    if (!model.loads[Task::Decode]) model.loads[Task::Decode] = {(whole - reading) * model.cropped_decoding};
    if (model.source_was_cold) whole = reading + model.loads[Task::Decode]->cpu / model.cropped_decoding;
}

// What the process spent beyond its workers and the loop's own thread went to the threads that help with a
// step, as far as there are cores for them, and otherwise to the store's thread and the background.
void measure_step(const PerTask<Cost>& all, const PerTask<Cost>& warm, double seconds, CostModel& model) {
    const RunInfo& info = model.info;
    const auto cores = static_cast<double>(divide_up(info.cpus, info.ranks_on_host));
    Nanoseconds others = all[Task::Process].cpu;
    for (std::size_t task = 0; task + 1 < kTaskCount; ++task) others -= all.values[task].cpu;
    const auto unexplained = static_cast<double>(std::max<Nanoseconds>(others, 0));
    const auto own = static_cast<double>(all[Task::Loop].cpu);
    const bool has_model = info.workload != "none" && info.workload != "fixed";
    const double helping = has_model ? std::min(unexplained, own * (cores - 1)) : 0;
    model.step_threads = own > 0 ? 1 + helping / own : 1;
    double background = unexplained - helping;
    if (model.store) {
        constexpr double kUsualBackground = 0.02;  // of a core
        const double fetching = std::max(background - kUsualBackground * 1e9 * seconds, 0.0);
        model.store->cpu = fetching / static_cast<double>(std::max<std::int64_t>(all[Task::Source].count, 1));
        background -= fetching;
    }
    model.cores = std::max(cores - background / 1e9 / seconds, cores / 2);

    const PerTask<Cost>& costs = warm[Task::Loop].count > 0 ? warm : all;
    const double cpu = ratio_of(costs[Task::Loop].cpu, costs[Task::Loop].count);
    const double length = ratio_of(costs[Task::Step].asleep, costs[Task::Step].count);
    // A thread that waits for a helper that waits for a core seems asleep.
    const double queued = model.step_threads * ratio_of(costs[Task::Loop].queued, costs[Task::Loop].count);
    const bool is_on_host = !info.device.starts_with("cuda");
    // Under contention that hides the time for which threads wait for each other even when alone.
    constexpr double kUsualImbalance = 0.15;
    const double hidden = std::min(kUsualImbalance * cpu * std::min(model.step_threads - 1, 1.0), queued);
    model.loads[Task::Step] = {cpu, !has_model   ? 0
                                    : is_on_host ? std::max(length - cpu - queued, hidden)
                                                 : std::max(length - cpu, 0.0)};
}

}  // namespace

std::optional<Pace> measured_pace(std::span<const EpochRecord> epochs) {
    const RunFigures figures = run_figures(epochs);
    return figures.is_cold || figures.epochs.empty() ? std::nullopt : std::optional(figures.pace);
}

CostModel measure_costs(const SessionReader& session) {
    constexpr std::int64_t kNoEnd = std::numeric_limits<std::int64_t>::max();
    const std::vector<EpochRecord> epochs = session.epochs();
    CostModel model{.info = session.info(),
                    .measured = measured_pace(epochs),
                    .measured_scope = run_figures(epochs).scope(),
                    .workers = workers_now(session.info(), epochs)};
    if (model.info.is_uncounted()) model.info.samples = model.info.likely_samples;
    const RunInfo& info = model.info;
    if (!info.offers().what_if) {
        throw SessionError(
            "this session watched a PyTorch DataLoader, and only Feedscope's own loader can be replayed with "
            "other settings; its summary has advice on num_workers, with the predicted gain");
    }
    const std::vector<Decision> decisions = session.decisions();
    if (const auto python = std::ranges::find(decisions, "python", &Decision::topic);
        python != decisions.end()) {
        throw SessionError("the script's own code makes part of each batch " + python->choice +
                           ", which cannot be replayed with other settings (" + python->reason +
                           "). Use built-in transforms, or pass more processes to the Loader");
    }
    model.reads_on_demand = std::ranges::count(decisions, "reading", &Decision::topic) > 0;
    const std::int64_t longest = longest_epoch(epochs);
    const auto first_warm =
        std::ranges::find_if(epochs, [&](const EpochRecord& epoch) { return epoch.first_step >= longest; });
    PerTask<Cost> all = session.costs(0, kNoEnd);
    const PerTask<Cost> warm = session.costs(first_warm == epochs.end() ? kNoEnd : first_warm->epoch, kNoEnd);
    if (std::min({info.samples, info.batch_size, info.cpus, info.ranks_on_host}) < 1)
        throw SessionError("the session does not say how many samples, rows or cores its run had");
    if (epochs.empty() || all[Task::Step].count < 2 || all[Task::Loop].count == 0)
        throw SessionError(
            "the session has measured fewer than two steps, so there is nothing to predict from");
    model.pipeline = pipeline_of(model.info);

    double seconds = 0;
    for (const EpochRecord& epoch : epochs) {
        seconds += epoch.seconds;
        if (epoch.first_step > 0 && epoch.steps == longest)
            model.quickest_picks_per_s = std::max(model.quickest_picks_per_s, epoch.picks_per_s);
        model.has_evicted |= epoch.evictions.sum() > 0;
    }
    if (const auto keep = std::ranges::find(decisions, "keep", &Decision::topic);
        keep != decisions.end() && keep->choice == name_of(Keep::Encoded))
        model.keep = Keep::Encoded;
    if (const std::optional<Pace>& pace = model.measured;
        pace && pace->served[Tier::Vram] < 1 && model.keep == Keep::Decoded)
        model.rows_from_ram = pace->served[Tier::Ram] / (1 - pace->served[Tier::Vram]);
    measure_pictures(session, all, model);
    model.is_remote = epochs.front().traffic.has_value();
    model.upsets = upsets_in(session, epochs);
    const Traffic first = epochs.front().traffic.value_or(Traffic()).without_silences();
    model.fetch_time = model.is_remote ? ratio_of(first.awaiting + first.receiving, first.requests)
                                       : ratio_of(all[Task::Source].asleep, all[Task::Source].count);
    model.store = measure_store(session, info, model.upsets.telling, model.fetched_bytes());
    model.copies_fall_short = do_copies_fall_short(warm, model);
    // Timing the pictures is done once, and is no part of the run's pace.
    for (const PictureTiming& timing : session.pictures().timings)
        all[Task::Process].cpu -= timing.whole + timing.crop + timing.row;
    measure_loads(all, warm, model);
    measure_step(all, warm, seconds, model);
    if (info.sizes_vary) take_steady_costs(session, epochs, model);
    measure_samples(session, all[Task::Source], model);
    model.data_bytes = bytes_to_hold(model, kMostSamplesTracked);
    return model;
}

CostModel with_pictures(const CostModel& own, Keep keep, std::int64_t side) {
    constexpr std::int64_t kMostPlaced = 4096;
    const PictureModel& pictures = *own.pictures;
    const PictureModel::Work before = pictures.mean_work(own.pipeline.source.short_side);
    const PictureModel::Work after = pictures.mean_work(side);
    CostModel model = own;
    model.keep = keep;
    model.decoded_bytes *= after.pixels / before.pixels;
    model.cropped_decoding = after.crop / after.whole;
    model.cropped_reads = 0;

    const double reading = reading_cpu(own);
    Load& source = model.loads[Task::Source].emplace(own.loads[Task::Source].value_or(Load()));
    const double decoding = (source.cpu - reading) * after.whole / before.whole;
    source.cpu = reading + decoding;
    model.loads[Task::Decode] = {own.loads[Task::Decode]
                                     ? own.loads[Task::Decode]->cpu * after.crop / before.crop
                                     : decoding * model.cropped_decoding};
    if (std::optional<Load>& row = model.loads[Task::Row]; row && side != own.pipeline.source.short_side) {
        // Beyond this, the run's rows were more work than the one field that was timed; within it, that is
        // noise.
        constexpr double kAsTimed = 1.35;
        // For a device, a row is only a copy into its staging.
        const bool is_copy = own.has_own_memory() || before.row == 0;
        const bool was_as_timed = row->cpu < kAsTimed * before.row;
        *row = *row *
               (is_copy ? after.pixels / before.pixels : after.row / (was_as_timed ? row->cpu : before.row));
    }

    // A small dataset's samples keep their own sizes.
    const std::vector<PictureSize>& sizes = pictures.sizes();
    std::vector<const PictureSize*> stand_ins;
    stand_ins.reserve(std::min(own.info.samples, kMostPlaced));
    for (std::int64_t entry = 0; entry < std::min(own.info.samples, kMostPlaced); ++entry)
        stand_ins.push_back(&sizes[entry % sizes.size()]);
    double file_bytes = 0;
    for (const PictureSize& size : sizes) {
        file_bytes += ratio_of(size.file_bytes, std::ssize(sizes));
        if (own.info.samples <= kMostPlaced && size.sample < own.info.samples) stand_ins[size.sample] = &size;
    }
    model.samples.clear();
    for (const PictureSize* size : stand_ins) {
        const PictureModel::Work work = pictures.work_on(*size, side);
        const double share = keep == Keep::Encoded ? static_cast<double>(size->file_bytes) / file_bytes
                                                   : work.pixels / after.pixels;
        model.samples.push_back({static_cast<float>(work.whole / after.whole),
                                 std::max<std::int64_t>(std::llround(share * model.kept_bytes()), 1)});
    }
    model.samples_seen = std::ssize(sizes);
    model.data_bytes = bytes_to_hold(model, kMostPlaced);
    return model;
}

}  // namespace feedscope
