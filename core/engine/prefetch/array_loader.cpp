#include "feedscope/prefetch/array_loader.h"

#include <fmt/format.h>

#include <stdexcept>

#include "feedscope/base/error.h"
#include "feedscope/prefetch/loader_engine.h"

namespace feedscope {
namespace {

void check_start(const Schedule& schedule, std::int64_t step) {
    if (step == 0 || (step > 0 && schedule.has_step(step - 1))) return;
    throw ConfigError(fmt::format("cannot start at step {}: an epoch has {}", step,
                                  format_counted(schedule.steps(), "step")));
}

}  // namespace

ArrayLoader::ArrayLoader(const LoaderParts& parts, Recipe recipe)
    : engine_(std::make_unique<Engine>(std::move(recipe), parts)) {}
ArrayLoader::ArrayLoader(ArrayLoader&&) noexcept = default;
ArrayLoader& ArrayLoader::operator=(ArrayLoader&&) noexcept = default;
ArrayLoader::~ArrayLoader() = default;

const Recipe& ArrayLoader::recipe() const noexcept {
    return engine_->recipe_;
}
const Schedule& ArrayLoader::schedule() const noexcept {
    return engine_->schedule_;
}
Device& ArrayLoader::device() const noexcept {
    return *engine_->device_;
}
const Framework& ArrayLoader::framework() const noexcept {
    return engine_->framework_;
}
bool ArrayLoader::has_transform() const noexcept {
    return engine_->finisher_.has_transform();
}
LoaderMode ArrayLoader::mode() const noexcept {
    return engine_->mode_.mode;
}
const std::string& ArrayLoader::mode_reason() const noexcept {
    return engine_->mode_.reason;
}
std::int64_t ArrayLoader::workers() const noexcept {
    return engine_->sizing_.autotuner.workers();
}
std::int64_t ArrayLoader::prefetch() const noexcept {
    return engine_->sizing_.autotuner.depth();
}
const std::vector<std::string>& ArrayLoader::warnings() const noexcept {
    return engine_->setup_.warnings;
}
const std::vector<Decision>& ArrayLoader::decisions() const noexcept {
    return engine_->setup_.decisions;
}

PerTier<std::int64_t> ArrayLoader::budgets() const noexcept {
    PerTier<std::int64_t> budgets = engine_->tiers_.budgets();
    if (engine_->cached_ != nullptr) budgets[Tier::Disk] = engine_->cached_->cache().budget();
    return budgets;
}

PerTier<std::int64_t> ArrayLoader::available() const noexcept {
    return engine_->tiers_.available();
}

std::vector<std::int64_t> ArrayLoader::reads_begun_before(Nanoseconds time) const {
    return engine_->prefetcher_.reads_begun_before(time);
}

std::vector<TransformRecord> ArrayLoader::transform_times() const {
    std::vector<TransformRecord> times = engine_->prefetcher_.clock().totals();
    engine_->finisher_.add_mix_time(times);
    return times;
}

void ArrayLoader::release_vram() {
    engine_->release_vram();
}

std::optional<DeviceLoad> ArrayLoader::look_at_card() {
    try {
        return device().info().kind == DeviceKind::Cuda ? std::optional(engine_->load_of_card())
                                                        : std::nullopt;
    } catch (const DeviceError&) {
        return std::nullopt;
    }
}

void ArrayLoader::forget_samples() {
    engine_->prefetcher_.forget_samples();
    engine_->tiers_.empty_all();
}

void ArrayLoader::halt() {
    engine_->prefetcher_.halt();
}

bool ArrayLoader::settles_within(std::chrono::milliseconds patience) {
    return engine_->prefetcher_.settles_within(patience);
}

Findings ArrayLoader::take_last_findings() {
    Findings findings = engine_->prefetcher_.take_undelivered();
    std::erase_if(findings.violations, [](const Violation& violation) { return !violation.was_healed(); });
    engine_->add_readers_warnings(findings);
    findings.take_from(engine_->pending_);
    return findings;
}

bool ArrayLoader::make_room() {
    return engine_->make_room();
}

ArrayLoader::Epoch ArrayLoader::epoch(std::uint64_t epoch, std::int64_t first_step) {
    if (first_step < 0 || schedule().is_settled(epoch, first_step)) {
        check_start(schedule(), first_step);
        if (schedule().has_step(first_step)) engine_->prefetcher_.seek(epoch, first_step);
    }
    return {*engine_, epoch, first_step};
}

ArrayLoader::Epoch::Epoch(Engine& engine, std::uint64_t epoch, std::int64_t first_step)
    : engine_(engine), number_(++engine.ranges_given_), epoch_(epoch), step_(first_step) {}

ArrayLoader::Epoch::~Epoch() {
    if (number_ == engine_.ranges_given_) leave();
}

bool ArrayLoader::Epoch::is_over() const {
    return is_left_ || (engine_.schedule_.is_settled(epoch_, step_) && !engine_.schedule_.has_step(step_));
}

void ArrayLoader::Epoch::leave() {
    if (!is_over()) engine_.prefetcher_.leave();
    is_left_ = true;
}

std::optional<ArrayBatch> ArrayLoader::Epoch::next() {
    if (is_over()) return std::nullopt;
    if (number_ != engine_.ranges_given_)
        throw std::logic_error("a later call to epoch() has replaced this range");

    // The range is over if the batch throws or is given up on.
    try {
        const bool is_settled = engine_.await_shards(epoch_, step_);
        if (is_settled) check_start(engine_.schedule_, step_);
        if (auto batch = is_settled && !is_over() ? engine_.take(epoch_, step_) : std::nullopt) {
            ++step_;
            return batch;
        }
    } catch (...) {
        leave();
        throw;
    }
    leave();
    return std::nullopt;
}

}  // namespace feedscope
