#include "feedscope/analysis/watched_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "feedscope/analysis/diagnosis.h"
#include "feedscope/base/units.h"
#include "feedscope/history/warm_epochs.h"
#include "feedscope/predict/worker_model.h"

namespace feedscope {
namespace {

constexpr double kCoresFull = 0.85;
constexpr double kNotableShare = 0.1;
constexpr double kStraggling = 5;  // times the mean batch

class Adviser {
public:
    Adviser(const RunInfo& info, const EpochRecord& epoch, const WorkerModel& model)
        : info_(info), loader_(info.watched), epoch_(epoch), model_(model) {
        for (std::int64_t count = 1; count <= most_workers();
             count += std::max<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)) / 4, 1))
            ms_by_count_[count] = model_.with(count, loader_.persistent_workers).all;
        ms_by_count_[loader_.num_workers] = model_.measured_ms;
    }

    std::optional<Advice> on_workers() const {
        const std::int64_t count =
            fewest_within(std::ranges::min(ms_by_count_ | std::views::values) * kLeastGain);
        // Workers only start on one slow sample sooner; they cannot shorten it.
        const WorkerModel even = model_.without_straggler();
        if (count == loader_.num_workers ||
            even.with(count, loader_.persistent_workers).all * kLeastGain > even.measured_ms)
            return std::nullopt;
        return advice(
            fmt::format("num_workers={}", count),
            fmt::format("{} num_workers from {} to {}", count > loader_.num_workers ? "raise" : "lower",
                        loader_.num_workers, count),
            model_.with(count, loader_.persistent_workers));
    }

    std::optional<Advice> on_persistence() const {
        if (loader_.num_workers == 0 || loader_.persistent_workers) return std::nullopt;
        return advice("persistent_workers=True",
                      "keep the workers between epochs with persistent_workers=True",
                      model_.with(loader_.num_workers, true));
    }

    // --set reaches only a training loader that shuffles.
    std::optional<Advice> on_replacing(const std::optional<Replacement>& ours) const {
        if (!ours || !ours->obstacle.empty() || !(ours->cached_ms > 0 && ours->uncached_ms > 0) ||
            !info_.shuffles || info_.role == "validation")
            return std::nullopt;
        const double cached = std::clamp(ours->cached_share, 0.0, 1.0);
        const double rows = static_cast<double>(epoch_.picks()) / static_cast<double>(epoch_.steps);
        return advice(
            "loader=feedscope", "use feedscope.Loader.from_dataloader(loader) in its place",
            model_.with_our_loader(rows * std::lerp(ours->uncached_ms, ours->cached_ms, cached), 1 - cached));
    }

    std::string note_on_surplus() const {
        const std::int64_t enough = fewest_within(model_.measured_ms * kLeastGain);
        if (enough == 0 || static_cast<double>(loader_.num_workers) <= model_.cores + model_.cores_taken ||
            loader_.num_workers < 2 * enough)
            return {};
        return fmt::format(
            "num_workers={} is too many for {}: {} predicted to be as quick, with less memory and start-up.",
            loader_.num_workers, cores(), enough == 1 ? "1 is" : fmt::format("{} are", enough));
    }

    // Why the loop waits although no number of workers is advised.
    std::string note_on_limit(const Verdict& verdict) const {
        if (verdict.cause == "startup") return note_on_stall();
        const double straggler_ms = std::ranges::max(model_.batches);
        if (straggler_ms > epoch_.wait_ms.sum() / 2 &&
            straggler_ms > kStraggling * (model_.batch_cpu + model_.batch_asleep))
            return "Most of the waiting is for one slow batch, which no number of workers would shorten.";
        if (model_.has_capacity() && model_.cores_used < kCoresFull) return note_on_needless_waits();
        const std::string_view remedy =
            verdict.cause == "transform" ? "cheaper transforms, smaller pictures, or transforms on the GPU"
            : verdict.cause == "read"    ? "less work in __getitem__, as with smaller files or samples that "
                                           "feedscope.Loader keeps decoded"
                                         : "a cheaper collate_fn, or smaller samples";
        if (is_bound_by_cores()) {
            return fmt::format(
                "More workers {}: the work is CPU-bound, and the run already uses {} of {}. It "
                "takes more cores, or {}.",
                model_.cores_taken > 0 ? "could only take cores from other programs" : "would not help",
                rough_percent(std::min(model_.cores_used, 1.0)), cores(), remedy);
        }
        return fmt::format("No num_workers up to {} is predicted to gain 5%. It takes {}.", most_workers(),
                           remedy);
    }

private:
    std::string cores() const {
        if (model_.cores_taken > 0) {
            return fmt::format("the {:.1f} of {} that other programs leave it", model_.cores,
                               format_counted(info_.cpus, "core"));
        }
        return info_.ranks_on_host > 1
                   ? fmt::format("this rank's share of {}", format_counted(info_.cpus, "core"))
                   : format_counted(info_.cpus, "core");
    }

    bool is_bound_by_cores() const {
        return model_.cores_used >= kCoresFull || (model_.batch_asleep < kNotableShare * model_.batch_cpu &&
                                                   static_cast<double>(loader_.num_workers) >= model_.cores);
    }

    std::int64_t most_workers() const {
        constexpr double kMostOnAnyMachine = 16;
        constexpr double kMostForACore = 4;
        constexpr double kMost = 1024;
        if (is_bound_by_cores()) return loader_.num_workers;
        return std::max<std::int64_t>(
            std::llround(std::clamp(kMostForACore * model_.cores, kMostOnAnyMachine, kMost)),
            loader_.num_workers);
    }

    // The run's own number if no other makes an epoch that short.
    std::int64_t fewest_within(double ms) const {
        for (const auto& [count, its_ms] : ms_by_count_) {
            if (its_ms <= ms) return count;
        }
        return loader_.num_workers;
    }

    std::optional<Advice> advice(std::string set, std::string change, const Duration& ms) const {
        Prediction prediction{.speedup = model_.measured_ms / ms.all};
        if (prediction.speedup < kLeastGain) return std::nullopt;
        prediction.pace = {epoch_.picks_per_s * prediction.speedup, ms.waiting / ms.all};
        return Advice{std::move(set),     std::move(change),           gain_of(prediction, true),
                      prediction.speedup, prediction.pace.picks_per_s, prediction.pace.wait_share};
    }

    std::string note_on_stall() const {
        if (epoch_.first_step == 0 || model_.starting > epoch_.startup_wait_ms / 2) return {};
        return "Most of the wait for the epoch's first batch is the making of that batch, not the starting "
               "of workers. Look for what the dataset or the sampler does once an epoch, or take longer "
               "epochs.";
    }

    std::string note_on_needless_waits() const {
        constexpr double kBursty = 2;
        const double mean_ms = epoch_.wait_ms.sum() / static_cast<double>(epoch_.steps);
        if (mean_ms < kBursty * epoch_.wait_p50_ms) {
            return fmt::format(
                "The workers are quick enough, but a batch takes {} ms to reach the loop. Fewer and smaller "
                "tensors, such as uint8 pictures, get there sooner; no gain can be predicted for that.",
                format_figure(epoch_.wait_p50_ms));
        }
        return fmt::format(
            "The workers are quick enough on average, but the waits come in bursts: {} ms at the 99th "
            "percentile, against a median of {} ms. prefetch_factor={} may smooth them; no gain can be "
            "predicted for it.",
            format_figure(epoch_.wait_p99_ms), format_figure(epoch_.wait_p50_ms),
            2 * std::max<std::int64_t>(loader_.prefetch_factor, 2));
    }

    const RunInfo& info_;
    const WatchedLoader& loader_;
    const EpochRecord& epoch_;
    const WorkerModel& model_;
    std::map<std::int64_t, double> ms_by_count_;  // an epoch's, by num_workers
};

std::string note_on_pauses(const std::vector<PauseTotal>& pauses) {
    double share = 0;
    for (const PauseTotal& total : pauses) share += total.share;
    if (share < kNotableShare) return {};
    const PauseTotal& longest = pauses.front();
    return fmt::format(
        "Pauses take {} of the run, and no figure of steps or epochs includes them. The largest part is "
        "\"{}\": {} s in {}.",
        rough_percent(share), longest.kind, format_figure(longest.seconds),
        format_counted(longest.count, "pause"));
}

std::string note_on_memory(const RunInfo& info, const MemoryFigures& memory) {
    constexpr std::int64_t kNotableGrowth = 32 * kMiB;
    const auto most = std::ranges::max_element(memory.workers, {}, &WorkerMemory::growth_bytes);
    if (most == memory.workers.end() || most->growth_bytes < kNotableGrowth) return {};
    return fmt::format(
        "The workers' memory grows: worker {} gained {} of its own in {} s, and all processes together "
        "reached {}. {}",
        most->worker, format_bytes(most->growth_bytes), format_figure(most->growth_seconds),
        format_bytes(memory.peak_total_bytes),
        info.watched.start_method == "fork"
            ? "A forked worker copies the pages of each Python object that it reads (copy-on-write), so if "
              "the dataset has long lists or dicts, keep them in NumPy arrays or tensors."
            : "Look for what __getitem__ keeps, since each worker has a copy of the dataset.");
}

std::string note_on_ranks(const EpochRecord& epoch) {
    if (sync_share(epoch) < kNotableShare) return {};
    return fmt::format(
        "This rank spends {} of its time in collectives, exchanging gradients or waiting for other ranks. No "
        "change to its own loader shortens that.",
        rough_percent(sync_share(epoch)));
}

}  // namespace

void advise_on_dataloader(const SessionReader& session, std::span<const EpochRecord> epochs,
                          const EpochRecord& judged, Verdict& verdict) {
    const RunInfo info = session.info();
    const bool is_live = session.state().is_live();
    if (verdict.cause == "sampler" || verdict.cause == "outside" || verdict.cause == "unknown") return;
    if (!info.watched.is_dataloader) {
        if (verdict.cause != "none")
            verdict.notes.emplace_back(
                "To make batches while the model works, move that code into a Dataset, and give its "
                "DataLoader workers.");
        return;
    }
    if (info.device.starts_with("cuda") && !info.watched.pin_memory) {
        verdict.notes.emplace_back(
            "pin_memory=True, with .to(device, non_blocking=True), lets copies to the GPU overlap the step; "
            "no gain can be predicted for it.");
    }
    const bool is_under_way = is_live && &judged == &epochs.back();
    const std::int64_t whole_steps = !is_under_way        ? judged.steps
                                     : epochs.size() == 1 ? std::max(info.steps_per_epoch, judged.steps)
                                                          : longest_epoch(epochs);
    const std::optional<WorkerModel> model = WorkerModel::of(session, info, judged, whole_steps);
    if (!model) return;
    if (model->threads_fight && verdict.cause != "none") {
        verdict.notes.emplace_back(
            "Without workers, batches are made on torch's threads, which wait for each other whenever "
            "other programs take a core. Try num_workers=2, since a worker uses one thread; no gain can be "
            "predicted for it.");
        return;
    }

    const Adviser adviser(info, judged, *model);
    // More workers would only deliver more copies.
    const bool has_duplicates =
        std::ranges::any_of(epochs, [](const auto& each) { return each.duplicates > 0; });
    const std::optional<Advice> workers = has_duplicates ? std::nullopt : adviser.on_workers();
    const std::optional<Advice> persistence =
        is_live || epochs.size() > 1 ? adviser.on_persistence() : std::nullopt;
    for (const std::optional<Advice>& advice :
         {workers, persistence, adviser.on_replacing(session.replacement())}) {
        if (advice) verdict.advice.push_back(*advice);
    }
    std::ranges::stable_sort(verdict.advice, std::greater(), &Advice::speedup);

    if (has_duplicates) {
        verdict.notes.emplace_back(
            "The workers deliver the same samples, so there is no advice on their number. Split the "
            "IterableDataset among them by torch.utils.data.get_worker_info().");
        return;
    }
    const bool raises_workers = workers && workers->change.starts_with("raise");
    if (raises_workers && !info.watched.has_indices && info.watched.num_workers < 2) {
        verdict.notes.emplace_back(
            "Each worker runs the whole of an IterableDataset, unless it splits its samples by "
            "torch.utils.data.get_worker_info().");
    }
    if (!raises_workers && verdict.cause != "none") verdict.notes.push_back(adviser.note_on_limit(verdict));
    verdict.notes.push_back(adviser.note_on_surplus());
    if (!verdict.advice.empty() && info.world_size > 1)
        verdict.notes.emplace_back(
            "The gain is predicted for this rank alone; another may then be the limit.");
}

std::vector<std::string> notes_on_loop(const RunInfo& info, const EpochRecord& judged,
                                       const LoopFigures& figures) {
    std::vector<std::string> notes{note_on_ranks(judged), note_on_memory(info, figures.memory),
                                   note_on_pauses(figures.pauses)};
    std::erase(notes, "");
    return notes;
}

}  // namespace feedscope
