#include "feedscope/predict/price_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace feedscope {
namespace {

// In nanoseconds, as a current server's core does it with the page cache warm.
constexpr double kCopyingAByte = 0.08;
constexpr double kFetchingAByte = 0.05;
constexpr double kFaultingAByte = 0.5;
constexpr double kReadingAByte = 0.12;
constexpr double kWritingAByte = 0.4;
constexpr double kHashingAByte = 0.6;
constexpr double kUploadingAByte = 0.1;
constexpr double kDiskCall = 2'000;
constexpr double kTimerSlack = 70'000;
constexpr double kBareStep = 20'000;
// Planning with evictions over planning without, which was measured at 2 to 4.4.
constexpr double kPlanningWithEvictions = 3;

bool is_of_the_disk(Task task) {
    return task == Task::DiskRead || task == Task::DiskFirstRead || task == Task::DiskFill;
}

// For each byte.
Load assumed(Task task, double sample_bytes) {
    const double call = is_of_the_disk(task) ? kDiskCall / sample_bytes : 0;
    switch (task) {
        case Task::RamFill: return {kCopyingAByte};
        case Task::DiskRead: return {call + kReadingAByte};
        case Task::DiskFirstRead: return {call + kReadingAByte + kHashingAByte};
        case Task::DiskFill: return {call + kHashingAByte + kWritingAByte};
        case Task::Upload: return {0, kUploadingAByte};
        default: return {};
    }
}

std::string speed_of(const Load& per_byte) {
    return format_bytes(static_cast<std::int64_t>(1e9 / per_byte.length())) + " a second";
}

std::string assumption_on_store(const std::optional<StorePace>& store) {
    if (!store)
        return "The remote data was read from the run's copy of it on disk, and is assumed to be so again.";
    if (store->byte_time > 0) {
        return fmt::format(
            "The store is assumed to give {}, as it did{}.", speed_of({store->byte_time}),
            store->limit == StoreLimit::None ? " without being the limit; it may give more" : "");
    }
    return fmt::format(
        "No limit of the store's bandwidth showed; a request is assumed to take {} ms with up to {} in "
        "flight.",
        format_figure(store->request_time / 1e6), kMostRequestsInFlight);
}

}  // namespace

PriceList::PriceList(const CostModel& costs, const Pipeline& pipeline) : costs_(costs), pipeline_(pipeline) {
    const double sample_bytes =
        std::max(static_cast<double>(costs.data_bytes) / static_cast<double>(costs.info.samples), 1.0);
    for (std::size_t number = 0; number < kTaskCount; ++number)
        loads_.values[number] =
            costs.loads.values[number].value_or(assumed(static_cast<Task>(number), sample_bytes));
    if (!costs.loads[Task::Source]) loads_[Task::Source] = loads_[Task::DiskFirstRead] * sample_bytes;
    // A tier's first fill is mostly page faults, which later ones do not have.
    first_fill_ = {kFaultingAByte};
    if (!costs.has_evicted && costs.loads[Task::RamFill])
        first_fill_ = std::exchange(loads_[Task::RamFill], assumed(Task::RamFill, sample_bytes));
    // A picture that is cropped has left the core's cache even if it was just decoded.
    fetching_ =
        costs.cropped_decoding < 1 ? 0 : std::min(kFetchingAByte * sample_bytes, loads_[Task::Row].cpu / 2);
    loads_[Task::Row].cpu -= costs.rows_from_ram * fetching_;
}

Load PriceList::charge(Task task, const Load& load) {
    if (!counts_) return load;
    used_[task] = true;
    const bool has_steps = std::ranges::any_of(pipeline_.transform, &StepSettings::enabled);
    const Stage rows = has_steps ? Stage::Transform : Stage::Collate;
    switch (task) {
        case Task::Upload: by_stage_.copying[Stage::Transfer] += load.length(); break;
        case Task::DeviceRow: by_stage_.copying[rows] += load.length(); break;
        case Task::Decode: by_stage_.cpu[Stage::Decode] += load.cpu; break;
        case Task::Source:
            by_stage_.cpu[costs_.source_decodes ? Stage::Decode : Stage::Read] += load.cpu;
            by_stage_.asleep[Stage::Read] += load.asleep;
            break;
        default:
            const Stage stage = task == Task::Finish                            ? Stage::Transform
                                : task == Task::Row && !costs_.has_own_memory() ? rows
                                : task <= Task::DiskRead                        ? Stage::Read
                                                                                : Stage::Collate;
            by_stage_.cpu[stage] += load.cpu;
            by_stage_.asleep[stage] += load.asleep;
    }
    return load;
}

Load PriceList::work_for(const ReplayedPick& pick) {
    if (pick.served == Tier::Vram) return {};
    const auto bytes = static_cast<double>(pick.cost.bytes);
    const bool is_encoded = costs_.keep == Keep::Encoded;
    const bool has_cold_pixels = pick.served == Tier::Ram && !is_encoded;
    hits_ram_ |= counts_ && has_cold_pixels;
    Load load = charge(Task::Row, loads_[Task::Row] + Load{has_cold_pixels ? fetching_ : 0});
    if (is_encoded && pick.served != Tier::Source) load += charge(Task::Decode, pick.cost.weight);
    if (pick.is_first_use && costs_.info.sizes_vary) load += charge(Task::Measure, 1);
    if (pick.served == Tier::Source) {
        const bool is_cropped =
            costs_.cropped_reads &&
            (is_encoded || (pick.fills == Tier::Source && pipeline_.tiers.disk_dir.empty()));
        Load reading = loads_[Task::Source] * pick.cost.weight;
        if (is_cropped) reading.cpu *= costs_.cropped_decoding;
        load += charge(Task::Source, reading);
        reads_ += counts_ ? 1 : 0;
        cropped_reads_ += counts_ && is_cropped ? 1 : 0;
    }
    if (pick.served == Tier::Disk)
        load += charge(pick.verifies ? Task::DiskFirstRead : Task::DiskRead, bytes);
    if (pick.fills == Tier::Ram)
        load += charge(Task::RamFill, (pick.is_first_use ? first_fill_ : loads_[Task::RamFill]) * bytes);
    if (pick.fills == Tier::Disk) load += charge(Task::DiskFill, bytes);
    return load;
}

BatchWork PriceList::work_for(const std::vector<ReplayedPick>& picks, bool counts) {
    counts_ = counts;
    BatchWork work;
    work.rows.reserve(picks.size());
    double uploaded = 0;
    for (const ReplayedPick& pick : picks) {
        work.rows.push_back(work_for(pick));
        const double size = static_cast<double>(pick.cost.bytes) / std::max(costs_.kept_bytes(), 1.0);
        if (pick.served != Tier::Vram) uploaded += size * std::max(costs_.decoded_bytes, 1.0);
        if (!costs_.store || pick.served != Tier::Source || pick.shares_fetch) continue;
        work.fetching += costs_.store->turn_of(size * costs_.fetched_bytes());
        work.taking_answers.cpu += costs_.store->cpu;
    }
    const auto rows = static_cast<double>(picks.size());
    work.planning = charge(Task::Plan, rows);
    work.finishing = charge(Task::Finish, rows);
    if (costs_.has_own_memory())
        work.copying = charge(Task::Upload, uploaded) + charge(Task::DeviceRow, rows);
    work.step = step_for(std::ssize(picks));
    return work;
}

bool PriceList::keeps_the_model() const {
    const std::string& kind = pipeline_.workload.kind;
    return costs_.has_own_model() ? kind == costs_.pipeline.workload.kind : kind != "none" && kind != "fixed";
}

Load PriceList::step_for(std::int64_t rows) const {
    const bool had_a_model = costs_.info.workload != "none" && costs_.info.workload != "fixed";
    const Load measured =
        loads_[Task::Step] * (static_cast<double>(rows) / static_cast<double>(costs_.info.batch_size));
    if (keeps_the_model()) return measured;
    // Without a model, the loop's own work is the guards' scan of the batch.
    const double scan = kBareStep + kCopyingAByte * static_cast<double>(rows * costs_.info.row_bytes);
    const bool sleeps = pipeline_.workload.kind == "fixed" && pipeline_.workload.step_ms > 0;
    return {had_a_model ? scan : measured.cpu, sleeps ? 1e6 * pipeline_.workload.step_ms + kTimerSlack : 0};
}

void PriceList::adjust_planning(std::vector<BatchWork>& batches, bool evicts) {
    evicts_ = evicts;
    if (evicts == costs_.has_evicted) return;
    for (BatchWork& batch : batches)
        batch.planning.cpu *= evicts ? kPlanningWithEvictions : 1 / kPlanningWithEvictions;
}

Crew PriceList::crew() const {
    return {costs_.cores, keeps_the_model() ? costs_.step_threads : 1, loads_[Task::Handover],
            !costs_.info.reads_by_batch};
}

std::vector<std::string> PriceList::assumptions() const {
    std::vector<std::string> sentences;
    const auto is_assumed = [&](Task task) { return used_[task] && !costs_.loads[task]; };
    if (is_assumed(Task::Source)) {
        sentences.emplace_back(
            "The source was never read; it is assumed to be as quick as the disk cache, which it seldom is.");
    } else if (used_[Task::Source] && costs_.source_was_cold &&
               loads_[Task::Source].asleep > loads_[Task::Source].cpu / 4) {
        sentences.emplace_back(
            "The source was read in the first epoch only; reading it again is assumed to be as slow, though "
            "the system's page cache may then have it.");
    }
    if (costs_.cropped_reads && !costs_.pictures->is_timed() &&
        std::abs(cropped_reads_ - *costs_.cropped_reads * reads_) > 0.1 * reads_) {
        sentences.push_back(
            fmt::format("A JPEG that no tier keeps is decoded only as far as its crop needs; that is assumed "
                        "to take {:.0f}% "
                        "of the time for a whole one.",
                        100 * costs_.cropped_decoding));
    }
    if (used_[Task::Source] && costs_.loads[Task::Source] && costs_.is_remote)
        sentences.push_back(assumption_on_store(costs_.store));
    if (is_assumed(Task::DiskRead) || is_assumed(Task::DiskFirstRead)) {
        sentences.push_back(
            fmt::format("Reading the disk cache was not measured; a worker is assumed to read {}, as from "
                        "the page cache, and {} when it verifies.",
                        speed_of(loads_[Task::DiskRead]), speed_of(loads_[Task::DiskFirstRead])));
    }
    if (is_assumed(Task::DiskFill))
        sentences.push_back(
            fmt::format("Writing the disk cache was not measured; a worker is assumed to write {}.",
                        speed_of(loads_[Task::DiskFill])));
    if (hits_ram_ && costs_.rows_from_ram == 0) {
        sentences.push_back(
            fmt::format("Rows from RAM were not measured; each is assumed to take {} one that was just read.",
                        fetching_ > 0 ? format_figure(fetching_ / 1000) + " µs more than" : "as long as"));
    }
    if (used_[Task::RamFill] && !costs_.has_evicted && evicts_)
        sentences.push_back(
            fmt::format("Replacing samples in RAM was not measured; a worker is assumed to copy {}, and "
                        "planning to take {} times as long.",
                        speed_of(loads_[Task::RamFill]), kPlanningWithEvictions));
    if (is_assumed(Task::Upload))
        sentences.push_back(fmt::format("Uploads were not measured; they are assumed to run at {}.",
                                        speed_of(loads_[Task::Upload])));
    if (keeps_the_model() && pipeline_.loader.batch_size != costs_.info.batch_size)
        sentences.emplace_back("The model's step is assumed to take as long for each row as it did.");
    if (!keeps_the_model() && costs_.info.workload != "none" && costs_.info.workload != "fixed")
        sentences.emplace_back(
            "The step is assumed to leave the cores to the workers, as one on a GPU does.");
    return sentences;
}

}  // namespace feedscope
