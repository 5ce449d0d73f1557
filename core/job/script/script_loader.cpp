#include "feedscope/script/script_loader.h"

#include <limits>
#include <mutex>

#include "feedscope/dataset/picture_reader.h"
#include "feedscope/device/array_copies.h"
#include "feedscope/guard/purity_check.h"
#include "feedscope/run/run_info.h"
#include "feedscope/run/view_records.h"
#include "feedscope/script/fork_safe_delete.h"

namespace feedscope {
namespace {

// Enough to keep a GPU busy; each one holds a batch.
constexpr std::size_t kMostUnjudged = 4;

// The action is applied here, once the violation is on record.
std::shared_ptr<ArrayLoader> build_logging(LoaderParts parts, std::function<bool()> give_up) {
    parts.settings.guards.action = GuardAction::Log;
    parts.end_epoch = std::numeric_limits<std::uint64_t>::max();
    parts.leaves_at_once = true;
    parts.give_up = std::move(give_up);
    return {new ArrayLoader(parts), DeleteUnlessForked<ArrayLoader>()};
}

// Not even the exit may wait for its threads.
void leave_behind(const std::shared_ptr<ArrayLoader>& loader) {
    static auto* const loaders = new std::vector<std::shared_ptr<ArrayLoader>>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    loaders->push_back(loader);
}

RunInfo describe_script_run(const Pipeline& settings, const Sampler* sampler, const ArrayLoader& loader,
                            Nanoseconds begun) {
    RunInfo info = describe_run(settings, sampler, loader);
    info.workload = "script";
    info.epochs = 0;
    info.setup_seconds = to_seconds(now() - begun);
    return info;
}

}  // namespace

ScriptLoader::ScriptLoader(LoaderParts parts, Nanoseconds begun)
    : settings_(parts.settings),
      study_(PictureStudy::attach_to(parts)),
      loader_(build_logging(parts,
                            [this] {
                                (*while_waiting_)();
                                return false;
                            })),
      info_(describe_script_run(settings_, parts.sampler.get(), *loader_, begun)),
      guards_(settings_.guards, *loader_, nullptr),
      checksummed_(*loader_),
      findings_{.warnings = loader_->warnings(), .decisions = loader_->decisions()} {}

ScriptLoader::~ScriptLoader() {
    constexpr std::chrono::milliseconds kPatience(300);
    epoch_.reset();
    loader_->halt();
    // With no read under way, the workers are about to stop.
    while (!loader_->settles_within(kPatience)) {
        if (loader_->reads_begun_before(now()).empty()) continue;
        leave_behind(loader_);
        return;
    }
}

void ScriptLoader::probe_purity() {
    constexpr std::int64_t kMostProbes = 64;
    constexpr Nanoseconds kPatience = 2'000'000'000;
    const SampleReader& source = loader_->recipe().reader();
    SampleBuffer first;
    SampleBuffer second;
    const Nanoseconds deadline = now() + kPatience;
    for (std::int64_t probe = 0;
         settings_.guards.purity && probe < kMostProbes && !impurity_ && now() < deadline; ++probe) {
        const PickKey key{.sample = probe * loader_->schedule().samples_so_far() / kMostProbes,
                          .seed = info_.seed};
        try {
            source.read(key.sample, first);
            source.read(key.sample, second);
            impurity_ = check_purity(source, key, {first.bytes.data(), first.extent},
                                     {second.bytes.data(), second.extent});
        } catch (const GuardError& error) {
            impurity_ = error.violation();
        } catch (const DataError&) {
            // It is skipped, or stops the run, at its own batch.
            continue;
        }
        ++findings_.checks[Guard::Purity];
    }
}

void ScriptLoader::start(std::uint64_t epoch, std::int64_t first_step, std::int64_t recorded_epoch) {
    leave();
    forget_held_pictures(loader_->recipe().reader());
    // An Epoch cannot be moved, so make_unique cannot take it.
    epoch_.reset(new ArrayLoader::Epoch(loader_->epoch(epoch, first_step)));  // NOLINT(modernize-make-unique)
    recorded_epoch_ = recorded_epoch;
    step_in_epoch_ = first_step;
    stop_reason_.clear();
    if (impurity_) add({.violations = {*impurity_}}, next_step_);
    if (stop_reason_.empty()) impurity_.reset();
}

void ScriptLoader::leave() {
    epoch_.reset();
    try {
        judge(0);
    } catch (const DeviceError&) {
        // The script hears of that from its own next use of the card.
        unjudged_.clear();
    }
}

std::optional<ScriptLoader::Taken> ScriptLoader::next(const std::function<void()>& while_waiting) {
    while_waiting_ = &while_waiting;
    std::optional<ArrayBatch> batch;
    try {
        if (epoch_ && stop_reason_.empty()) batch = epoch_->next();
    } catch (const GuardError& error) {
        // The loader could not make the batch, so no action lets the epoch go on.
        add({.violations = {error.violation()}}, next_step_);
        stop_reason_ = error.what();
    }
    if (!batch) {
        judge(0);
        return std::nullopt;
    }

    Findings found;
    found.take_from(batch->trace);
    add(std::move(found), next_step_);
    Delivery delivery = snapshot(*batch);
    unjudged_.push_back(
        {next_step_, *batch, guards_.begin_check(*batch), loader_->device().mark(Stream::Compute)});
    judge(kMostUnjudged);
    if (!stop_reason_.empty()) return std::nullopt;
    ++next_step_;
    ++step_in_epoch_;
    return Taken{std::move(*batch), std::move(delivery)};
}

Delivery ScriptLoader::snapshot(ArrayBatch& batch) {
    Delivery delivery{std::exchange(batch.trace, {})};
    if (!settings_.run.record || batch.keys.empty()) return delivery;
    delivery.checksum_rows = checksummed_.copy_rows(batch, step_in_epoch_, loader_->device());
    const StridedArray& field = batch.fields[loader_->recipe().main_field()];
    if (!field.is_readable || !snapshots_.is_due()) return delivery;
    std::vector<ViewRecord> views = first_views(next_step_, batch.keys, delivery.trace);
    const StridedArray rows = own_copy(field.rows(0, std::ssize(views)), loader_->device());
    delivery.views = [views, rows, loader = loader_]() mutable {
        add_thumbnails(views, *loader, rows);
        return std::move(views);
    };
    return delivery;
}

void ScriptLoader::judge(std::size_t most_left) {
    while (!unjudged_.empty() && (unjudged_.size() > most_left || unjudged_.front().checked->done())) {
        Unjudged& oldest = unjudged_.front();
        oldest.checked->wait();
        add(guards_.judge(oldest.batch, oldest.check, nullptr), oldest.step);
        unjudged_.pop_front();
    }
}

void ScriptLoader::add(Findings found, std::int64_t step) {
    for (Violation& violation : found.violations) {
        violation.step = step;
        violation.epoch = recorded_epoch_;
        guards_.illustrate(violation);
        if (settings_.guards.action == GuardAction::Stop && !violation.was_healed() && stop_reason_.empty())
            stop_reason_ = violation.sentence();
    }
    for (Decision& decision : found.decisions) decision.step = step;
    findings_.take_from(found);
}

Findings ScriptLoader::take_findings() {
    return std::exchange(findings_, {});
}

}  // namespace feedscope
