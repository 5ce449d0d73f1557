#include "feedscope/prefetch/loader_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "feedscope/guard/guard_error.h"
#include "feedscope/pick/shardwise_sampler.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/residency/keep_rule.h"
#include "feedscope/store/give_up.h"

namespace feedscope {
namespace {

// A resident load reads about this much at a time.
constexpr std::int64_t kLoadBytes = 16 * kMiB;
constexpr std::int64_t kMostLoadRows = 4096;

// Of the card, for an automatic pool, and again for the batches in flight, beside a model that we can neither
// rehearse nor run again.
constexpr std::int64_t kModestPercent = 5;
constexpr Nanoseconds kBetweenChecks = 1'000'000'000;

Schedule schedule_of(const Recipe& recipe, const Pipeline& settings,
                     const std::optional<ExperimentSeed>& seeds, std::shared_ptr<const Sampler> sampler) {
    const LoaderSettings& loader = settings.loader;
    return Schedule({recipe.reader().likely_size(), loader.batch_size, loader.augment, loader.shuffle,
                     loader.drops_last(), settings.run.seed, settings.run.steps, loader.rank,
                     loader.world_size, seeds ? std::optional(seeds->data_shuffle) : std::nullopt,
                     std::move(sampler), recipe.reader().shards_to_come()});
}

std::int64_t load_rows(const Recipe& recipe, const Schedule& schedule) {
    if (recipe.layout().varies_in_size()) return schedule.batch_size();
    return std::clamp<std::int64_t>(kLoadBytes / std::max<std::int64_t>(recipe.sample_bytes(), 1), 1,
                                    kMostLoadRows);
}

// The planner knows nothing of a kept disk cache, which is where a sample lives that has no slot.
void add_disk_cache(const DiskCache& cache, const BatchJob& job, BatchTrace& trace) {
    trace.used_bytes[Tier::Disk] = cache.used_bytes();
    std::vector<Move> moves;
    for (auto pick = trace.picks.begin(); const JobRow& row : job.rows) {
        if (row.failure) continue;  // a skipped row has no pick
        if (row.claim.placement.tier == Tier::Source) moves.push_back({pick->sample});
        ++pick;
    }
    trace.moves.insert(trace.moves.begin(), moves.begin(), moves.end());
    for (Move& move : trace.moves) {
        if (move.to == Tier::Source && cache.find(move.sample) != nullptr) move.to = Tier::Disk;
    }
}

}  // namespace

ArrayLoader::Engine::Engine(Recipe recipe, const LoaderParts& parts)
    : settings_(parts.settings),
      framework_(parts.framework),
      recipe_(std::move(recipe)),
      cached_(dynamic_cast<const CachedSource*>(&recipe_.reader())),
      stored_((cached_ != nullptr ? cached_->source() : recipe_.reader()).stored()),
      schedule_(schedule_of(recipe_, settings_, parts.seeds, parts.sampler)),
      device_(parts.opened_device()),
      sizing_(size_loader(settings_.loader, recipe_, schedule_.rows_in(0), *device_)),
      tiers_(planned_tiers(), schedule_, *device_, tiers_needs(parts)),
      // What comes from a cache of pixels cannot be kept encoded.
      keep_(choose_keep(settings_, recipe_, cached_ == nullptr || cached_->keeps_stored() ? stored_ : nullptr,
                        data_size_, tiers_.budgets())),
      mode_(settle_mode()),
      finisher_(recipe_, *device_, parts.transform, settings_.guards.tolerance),
      give_up_(parts.give_up),
      prefetcher_(recipe_, schedule_, tiers_, *device_, prefetch_options(parts)) {
    explain_choices(parts);
}

TierSettings ArrayLoader::Engine::planned_tiers() {
    TierSettings tiers = settings_.tiers;
    if (recipe_.reader().reads_by_batch()) {
        tiers.disk = {};
        if (settings_.loader.mode != LoaderMode::Resident || device_->has_own_memory()) tiers.ram = {};
    }
    if (cached_ != nullptr) tiers.disk = {};
    if (!tiers.disk.is_off() && !tiers.disk_dir.empty()) {
        setup_.warnings.emplace_back(
            "the disk cache lasts for this run only, because the data has no identity by which a later run "
            "could know it");
    }

    std::string reason = "tiers.policy asks for it";
    if (tiers.policy == Policy::NextUse && !schedule_.sees_ahead()) {
        tiers.policy = Policy::Fill;
        reason = "next-use needs to know where a pick comes, and the sampler's position_of cannot say";
        setup_.warnings.push_back("the policy is fill: " + reason);
    }
    setup_.decisions.push_back({"policy", std::string(name_of(tiers.policy)), reason});
    return tiers;
}

Tiers::Needs ArrayLoader::Engine::tiers_needs(const LoaderParts& parts) {
    const HostShare host = share_of_host(settings_.loader);
    const std::int64_t sharers = ranks_on_device(settings_.loader, device_->info());
    const bool is_guest = device_->has_own_memory() && !parts.loop_makes_room;
    const std::int64_t modest = is_guest ? device_->memory().total_bytes * kModestPercent / 100 / sharers : 0;
    if (is_guest && !settings_.loader.prefetch)
        sizing_.autotuner.lower_depth(
            std::clamp<std::int64_t>(modest / sizing_.batch_bytes, 1, sizing_.autotuner.depth()));
    Tiers::Needs needs{recipe_.layout().varies_in_size() ? 0 : recipe_.sample_bytes(),
                       sizing_.prefetch_bytes(sizing_.autotuner.depth()), host.memory(), host.ranks(),
                       sharers};
    if (recipe_.reader().store()) needs.disk_taken = recipe_.reader().store()->disk_bytes();
    needs.host_memory_now = [host] { return host.memory(); };
    if (!parts.loop_makes_room && (settings_.tiers.ram.is_automatic() || settings_.tiers.disk.is_automatic()))
        needs.wanted_bytes = data_size_.ample_budget();
    if (!is_guest || !settings_.tiers.vram.is_automatic() || settings_.loader.mode == LoaderMode::Resident)
        return needs;
    const bool fits = data_size_.fits_in(modest);
    needs.largest_pool = fits ? modest : 0;
    modest_pool_reason_ = fmt::format(
        "in your own loop, \"auto\" uses the pool only for data that fits in {}% of the card{} ({}), "
        "and {} {}",
        kModestPercent, needs.device_sharers > 1 ? ", divided among its ranks" : "", format_bytes(modest),
        data_size_.to_string(), fits ? "does" : "does not");
    return needs;
}

ModeChoice ArrayLoader::Engine::settle_mode() {
    if (!keep_.is_encoded)
        return choose_mode(settings_.loader, recipe_, schedule_, data_size_, tiers_.own_tier(),
                           tiers_.budgets()[tiers_.own_tier()]);
    tiers_.lower_pool_budget(0);
    modest_pool_reason_.clear();
    return {.reason = "the tiers keep samples encoded"};
}

Supply ArrayLoader::Engine::supply() {
    if (stored_ == nullptr) return {};
    const bool is_remote = stored_->is_remote();
    const std::int64_t budget = std::min(kReadAheadBytes, share_of_host(settings_.loader).memory() / 16);
    const std::int64_t sample_bytes = is_remote ? data_size_.stored_bytes() : recipe_.sample_bytes();
    // Within half an epoch few samples come twice, so that reading ahead is not a cache of its own.
    const std::int64_t picks = std::min(
        {kMostPicksAhead, budget / std::max<std::int64_t>(sample_bytes, 1), schedule_.likely_picks() / 2});
    const bool all_fits = is_remote && (cached_ != nullptr ||
                                        tiers_.budgets().sum() / schedule_.likely_samples() >=
                                            (keep_.is_encoded ? sample_bytes : data_size_.decoded_bytes()));
    const ShardCounts* const shards = recipe_.reader().shards_to_come();
    const std::int64_t in_shard =
        shards == nullptr ? 0
                          : divide_up(shards->likely_samples(), shards->shards()) * settings_.loader.views();
    return {stored_,
            is_remote,
            keep_.is_encoded,
            std::max<std::int64_t>(picks, 1),
            divide_up(ShardwiseSampler::kShardsAtATime * in_shard, settings_.loader.world_size),
            budget,
            all_fits};
}

Prefetcher::Options ArrayLoader::Engine::prefetch_options(const LoaderParts& parts) {
    // Reading ahead is what covers a server's delays.
    if (stored_ != nullptr && stored_->is_remote()) sizing_.autotuner.lower_depth(sizing_.autotuner.depth());
    Prefetcher::Options options{sizing_.autotuner.workers(),
                                sizing_.autotuner.depth(),
                                parts.end_epoch,
                                settings_.guards,
                                cached_,
                                parts.trust,
                                parts.leaves_at_once};
    options.prepare_worker = framework_.prepare_worker;
    options.supply = supply();
    options.supply.on_picture = parts.on_picture;
    if (settings_.loader.mode == LoaderMode::Resident) options.load_rows = load_rows(recipe_, schedule_);
    if ((parts.transform || recipe_.mix()) && !device_->has_own_memory()) {
        options.finish = [this](BatchJob& job, int worker) {
            job.batch = std::make_shared<ArrayBatch>(finisher_.finish(job, worker));
        };
    }
    return options;
}

bool ArrayLoader::Engine::await_shards(std::uint64_t epoch, std::int64_t step) {
    if (schedule_.is_settled(epoch, step)) return true;
    const GiveUp give_up(give_up_);
    Span span{.start = now()};
    try {
        if (epoch > 0) schedule_.samples();
        schedule_.has_step(step);
    } catch (const GaveUp&) {
        return false;
    }
    span.end = now();
    span.work[Stage::Read] = span.asleep[Stage::Read] = span.end - span.start;
    wait_for_shards_ = span;
    return true;
}

std::optional<ArrayBatch> ArrayLoader::Engine::take(std::uint64_t epoch, std::int64_t step) {
    const std::optional<DeviceLoad> load = check_device();
    const std::int64_t number = schedule_.number_of(epoch, step);
    const auto stop_for = [&](Violation violation) {
        violation.step = number;
        violation.epoch = static_cast<std::int64_t>(epoch);
        return GuardError(std::move(violation));
    };

    const Nanoseconds asked = now();
    std::optional<ArrayBatch> batch;
    while (!batch) {
        try {
            prefetcher_.seek(epoch, step);
            const std::unique_ptr<BatchJob> job = prefetcher_.take(give_up_);
            if (!job) return std::nullopt;
            batch = deliver(*job);
        } catch (const OutOfDeviceMemory&) {
            if (!reclaims_memory() && !make_room()) throw;
        } catch (const GuardError& error) {
            throw stop_for(error.violation());
        } catch (const std::exception& error) {
            if (!framework_.is_out_of_memory(error) || !make_room()) throw;
        }
    }
    adapt(asked, batch->trace);
    batch->trace.device = load;
    batch->trace.pinned_bytes = device_->pinned_bytes();
    for (Decision& decision : batch->trace.decisions) decision.step = number;
    for (Violation& violation : batch->trace.violations) {
        if (settings_.guards.action == GuardAction::Stop && !violation.was_healed())
            throw stop_for(violation);
        violation.step = number;
        violation.epoch = static_cast<std::int64_t>(epoch);
    }
    ++batches_given_;
    return batch;
}

void ArrayLoader::Engine::adapt(Nanoseconds asked, BatchTrace& trace) {
    Autotuner& autotuner = sizing_.autotuner;
    trace.workers = autotuner.workers();
    trace.prefetch = autotuner.depth();
    std::optional<Autotuner::Change> change = autotuner.observe(asked, now(), prefetcher_.effort());
    if (!change) return;
    trace.decisions.push_back({change->topic, std::to_string(change->count), std::move(change->reason)});
    prefetcher_.set_workers(autotuner.workers());
    prefetcher_.set_depth(autotuner.depth());
}

ArrayBatch ArrayLoader::Engine::deliver(BatchJob& job) {
    ArrayBatch batch = job.batch ? std::move(*job.batch) : finisher_.finish(job, Span::kCopyStream);
    BatchTrace& trace = batch.trace = std::move(job.trace);
    if (job.spills || trace.evictions[tiers_.own_tier()] > 0) {
        stream_instead(fmt::format("the data outgrew tiers.{} ({})", name_of(tiers_.own_tier()),
                                   format_bytes(tiers_.budgets()[tiers_.own_tier()])));
    }
    if (cached_ != nullptr) add_disk_cache(cached_->cache(), job, trace);
    if (const std::shared_ptr<RemoteStore>& store = recipe_.reader().store())
        trace.traffic = std::exchange(keep_.traffic, {}) += store->take_traffic();
    if (const std::optional<Span> wait = std::exchange(wait_for_shards_, std::nullopt)) {
        trace.requested = wait->start;
        trace.spans.insert(trace.spans.begin(), *wait);
    }
    if (recipe_.reader().shards_to_come() != nullptr) add_readers_warnings(pending_);
    trace.take_from(pending_);
    return batch;
}

void ArrayLoader::Engine::stream_instead(std::string reason) {
    if (mode_.mode == LoaderMode::Streaming) return;
    mode_ = {LoaderMode::Streaming, std::move(reason)};
    pending_.decisions.push_back({"mode", std::string(name_of(mode_.mode)), mode_.reason});
    prefetcher_.stop_loading();
}

// Often at first, since a script may peek at a batch before its model has run, and then once a second.
std::optional<DeviceLoad> ArrayLoader::Engine::check_device() {
    if (!device_->has_own_memory() ||
        (now() < next_check_at_ && !std::has_single_bit(static_cast<std::uint64_t>(batches_given_))))
        return std::nullopt;
    next_check_at_ = now() + kBetweenChecks;
    if (batches_given_ > 0) fit_beside_model(tiers_.vram_available(device_->memory()));
    return device_->info().kind == DeviceKind::Cuda ? std::optional(load_of_card()) : std::nullopt;
}

DeviceLoad ArrayLoader::Engine::load_of_card() {
    DeviceMemory memory = device_->memory();
    const std::int64_t used = memory.total_bytes - memory.free_bytes;
    model_peak_bytes_ = std::max(model_peak_bytes_, used - memory.own_bytes + memory.released_bytes);
    memory.free_bytes = memory.total_bytes - memory.own_bytes - model_peak_bytes_;
    const std::int64_t room =
        tiers_.vram_available(memory) - sizing_.prefetch_bytes(sizing_.autotuner.depth());
    return DeviceLoad{used, device_->use(), model_peak_bytes_, std::max<std::int64_t>(room, 0)};
}

// LibTorch's allocator keeps what a step took, so what is free now is what the model's peak leaves.
void ArrayLoader::Engine::fit_beside_model(std::int64_t available) {
    const bool is_first = batches_given_ == 1;
    const bool may_lower_depth = is_first && !settings_.loader.prefetch;
    const std::int64_t left =
        available - sizing_.prefetch_bytes(may_lower_depth ? 1 : sizing_.autotuner.depth());
    const std::int64_t budget = std::min(tiers_.budgets()[Tier::Vram], settings_.tiers.vram.resolve(left));
    std::int64_t depth = sizing_.autotuner.depth();
    while (may_lower_depth && depth > 1 && sizing_.prefetch_bytes(depth) > available - budget) --depth;
    if (tiers_.budgets()[Tier::Vram] - budget < (is_first ? 1 : Planner::kSlabBytes) &&
        depth == sizing_.autotuner.depth())
        return;

    bool must_free = false;
    prefetcher_.between_plans([&] {
        must_free = tiers_.pool_exceeds(budget);
        if (!must_free) tiers_.lower_pool_budget(budget);
    });
    if (must_free) {
        prefetcher_.cancel();
        tiers_.lower_pool_budget(budget);
    }
    sizing_.autotuner.lower_depth(depth);
    note_limits(fmt::format("after {}, {} is left beside the model and its headroom",
                            is_first ? "the first step" : format_counted(batches_given_, "step"),
                            format_bytes(std::max<std::int64_t>(available, 0))));
}

// The model's allocator may be hoarding all that is free, which is no reason to give anything up.
bool ArrayLoader::Engine::reclaims_memory() {
    const std::int64_t before = device_->memory().free_bytes;
    device_->reclaim();
    return device_->memory().free_bytes > before;
}

bool ArrayLoader::Engine::make_room() {
    if (!device_->has_own_memory()) return false;
    prefetcher_.cancel();
    if (tiers_.budgets()[Tier::Vram] == 0 && sizing_.autotuner.depth() == 1) {
        // The batch that was in flight has just been freed, and may have been all that was missing.
        device_->trim();
        return std::exchange(last_try_at_, batches_given_) != batches_given_;
    }
    tiers_.lower_pool_budget(tiers_.pool_bytes() / 2 / Planner::kSlabBytes * Planner::kSlabBytes);
    device_->trim();
    sizing_.autotuner.lower_depth(std::max<std::int64_t>(sizing_.autotuner.depth() / 2, 1));

    const std::string reason = device_->info().name + " ran out of memory";
    stream_instead(reason);
    note_limits(reason);
    pending_.warnings.push_back(
        fmt::format("{}; the run goes on with a VRAM pool of {} and a prefetch depth of {}", reason,
                    format_bytes(tiers_.budgets()[Tier::Vram]), sizing_.autotuner.depth()));
    return true;
}

void ArrayLoader::Engine::note_limits(const std::string& reason) {
    prefetcher_.set_depth(sizing_.autotuner.depth());
    pending_.decisions.push_back({"vram", format_bytes(tiers_.budgets()[Tier::Vram]), reason});
    pending_.decisions.push_back({"prefetch", std::to_string(sizing_.autotuner.depth()), reason});
}

void ArrayLoader::Engine::release_vram() {
    if (!device_->has_own_memory()) return;
    prefetcher_.cancel();
    tiers_.empty_pool();
    device_->trim();
}

}  // namespace feedscope
