#include "feedscope/pick/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/pick/listed_sampler.h"
#include "feedscope/pick/shardwise_sampler.h"

namespace feedscope {
namespace {

constexpr std::int64_t kGroup = ShardwiseSampler::kShardsAtATime;

std::shared_ptr<const Sampler> built_in_sampler(const ScheduleSettings& settings) {
    const std::int64_t picks = settings.samples * settings.augment;
    const std::uint64_t seed =
        settings.shuffle_seed.value_or(ExperimentSeed::from_master(settings.seed).data_shuffle);
    const ShardCounts* const shards = settings.shards;
    if (shards != nullptr && !shards->are_listed())
        return std::make_shared<CountingSampler>(*shards, settings.augment,
                                                 settings.shuffle ? std::optional(seed) : std::nullopt);
    if (!settings.shuffle) return std::make_shared<SequentialSampler>(picks);
    if (shards == nullptr) return std::make_shared<RandomSampler>(picks, seed);
    std::vector<std::int64_t> sizes(shards->shards());
    for (std::int64_t shard = 0; shard < shards->shards(); ++shard)
        sizes[shard] = shards->first_of(shard + 1) - shards->first_of(shard);
    return std::make_shared<ShardwiseSampler>(sizes, settings.augment, seed);
}

const ListedSampler* as_listed(const ScheduleSettings& settings) {
    return dynamic_cast<const ListedSampler*>(settings.sampler.get());
}

}  // namespace

Schedule::Schedule(const ScheduleSettings& settings) : settings_(settings) {
    settings_.augment = std::max<std::int64_t>(settings.augment, 1);
    const ShardCounts* const shards = settings.shards;
    if (shards != nullptr)
        settings_.samples = settings.sampler ? shards->samples() : shards->likely_samples();
    if (!settings_.sampler) settings_.sampler = built_in_sampler(settings_);
    check_settings();
    if (shards == nullptr || shards->are_listed() || settings.sampler)
        picks_ = own_share(taken_of(settings_.sampler->size()));
    await(0);
    if (is_counted()) check_picks();
}

void Schedule::check_settings() const {
    if (settings_.samples <= 0) throw ConfigError("the dataset is empty");
    if (settings_.batch_size <= 0)
        throw ConfigError(fmt::format("expected a batch_size of at least 1, found {}", settings_.batch_size));
    if (settings_.rank < 0 || settings_.rank >= settings_.world_size) {
        throw ConfigError(fmt::format("expected a rank from 0 to below world_size, which is {}, found {}",
                                      settings_.world_size, settings_.rank));
    }
}

void Schedule::check_picks() const {
    const std::int64_t batch_size = settings_.batch_size;
    const std::int64_t ranks = settings_.world_size;
    const std::int64_t picks = settings_.sampler->size();
    if (picks <= 0) throw ConfigError("the sampler has no picks");
    if (picks < ranks) {
        throw ConfigError(fmt::format("an epoch has {}, so some of the {} ranks would have none",
                                      format_counted(picks, "pick"), ranks));
    }
    if (settings_.drop_last && picks / ranks < batch_size) {
        throw ConfigError(
            fmt::format("an epoch has {}, less than one batch of {}{}; lower loader.batch_size or set "
                        "loader.drop_last = false",
                        format_counted(picks, "pick"), batch_size,
                        ranks > 1 ? fmt::format(" for each of {} ranks", ranks) : ""));
    }
}

std::int64_t Schedule::taken_of(std::int64_t all_picks) const noexcept {
    const std::int64_t taken = settings_.drop_last ? all_picks - all_picks % per_step() : all_picks;
    return is_beyond_limit(divide_up(taken, per_step()) - 1) ? settings_.step_limit * per_step() : taken;
}

std::int64_t Schedule::own_share(std::int64_t taken) const noexcept {
    return divide_up(std::max<std::int64_t>(taken - settings_.rank, 0), settings_.world_size);
}

std::int64_t Schedule::picks_of_all_ranks() const {
    if (settings_.step_limit > 0) {
        await(settings_.step_limit - 1);
        if (!is_counted()) return settings_.step_limit * per_step();
    }
    return taken_of(settings_.sampler->size());
}

std::int64_t Schedule::likely_picks() const noexcept {
    if (!is_open_ended()) return picks_;
    return std::max(own_share(taken_of(settings_.samples * settings_.augment)), settings_.batch_size);
}

std::int64_t Schedule::counted_shards() const noexcept {
    return settings_.shards->counted() / kGroup * kGroup;
}

bool Schedule::is_settled(std::uint64_t epoch, std::int64_t step) const noexcept {
    if (is_counted()) return true;
    return epoch == 0 && (is_beyond_limit(step) || step < settings_.shards->first_of(counted_shards()) *
                                                              settings_.augment / per_step());
}

void Schedule::await(std::int64_t step) const {
    while (!is_settled(0, step)) settings_.shards->first_of(counted_shards() + kGroup);
}

bool Schedule::settle(std::uint64_t& epoch, std::int64_t& step) const {
    if (is_settled(epoch, step) && !has_step(step)) {
        ++epoch;
        step = 0;
    }
    return is_settled(epoch, step);
}

std::int64_t Schedule::shards_through(std::int64_t step) const {
    const std::int64_t latest = std::max<std::int64_t>((step + 1) * per_step() - 1, 0) / settings_.augment;
    return (settings_.shards->shard_with(latest) / kGroup + 1) * kGroup;
}

void Schedule::count_beyond(std::int64_t step) const {
    if (is_counted() || is_beyond_limit(step)) return;
    const std::int64_t next = shards_through(step);
    if (!is_beyond_limit(settings_.shards->first_of(next) * settings_.augment / per_step()))
        settings_.shards->first_of(next + kGroup);
}

std::int64_t Schedule::shards_checksum(std::int64_t step) const {
    const ShardCounts* const shards = settings_.shards;
    if (is_open_ended()) return shards->checksum(shards_through(step - 1));
    return shards != nullptr && shards->are_listed() && settings_.shuffle ? shards->checksum(shards->shards())
                                                                          : 0;
}

DataCount Schedule::count_so_far() const {
    if (is_counted()) return {samples(), settings_.sampler->size(), steps(), left_over()};
    const bool knows_steps = settings_.step_limit > 0 && is_settled(0, settings_.step_limit - 1);
    return {.steps_per_epoch = knows_steps ? steps() : 0};
}

std::int64_t Schedule::steps() const {
    return divide_up(picks(), settings_.batch_size);
}

bool Schedule::has_step(std::int64_t step) const {
    await(step);
    return is_counted() ? step < steps() : !is_beyond_limit(step);
}

std::int64_t Schedule::rows_in(std::int64_t step) const {
    await(step);
    return is_counted() ? std::min(settings_.batch_size, picks() - step * settings_.batch_size)
                        : settings_.batch_size;
}

PickKey Schedule::key_at(std::uint64_t epoch, std::int64_t position) const {
    PickKey key = key_of(settings_.sampler->pick_at(epoch, place_of(position)), epoch, position);
    if (const ListedSampler* listed = as_listed(settings_)) {
        key.repeat = listed->repeat_at(place_of(position));
        key.seed = listed->seed().value_or(key.seed);
    }
    return key;
}

void Schedule::keys_at(std::uint64_t epoch, std::int64_t first, std::span<PickKey> keys) const {
    std::vector<std::int64_t> picks(keys.size());
    for (std::int64_t i = 0; i < std::ssize(keys); ++i) picks[i] = place_of(first + i);
    settings_.sampler->picks_at(epoch, picks);
    for (std::int64_t i = 0; i < std::ssize(keys); ++i) keys[i] = key_of(picks[i], epoch, first + i);
    if (const ListedSampler* listed = as_listed(settings_)) {
        for (std::int64_t i = 0; i < std::ssize(keys); ++i) {
            keys[i].repeat = listed->repeat_at(place_of(first + i));
            keys[i].seed = listed->seed().value_or(keys[i].seed);
        }
    }
}

PickKey Schedule::key_of(std::int64_t pick, std::uint64_t epoch, std::int64_t position) const {
    if (const std::int64_t picks = samples_so_far() * settings_.augment; pick < 0 || pick >= picks) {
        throw ConfigError(
            fmt::format("expected a pick below {} from the sampler, found {} at position {} of epoch {}",
                        picks, pick, place_of(position), epoch));
    }
    return PickKey::from_pick(pick, settings_.augment, epoch, settings_.seed);
}

bool Schedule::sees_ahead() const {
    return settings_.sampler->position_of(0, settings_.sampler->pick_at(0, 0)) >= 0;
}

std::int64_t Schedule::position_of(std::int64_t place) const noexcept {
    if (place < 0 || settings_.world_size == 1) return place;
    return place % settings_.world_size == settings_.rank ? place / settings_.world_size : -1;
}

Schedule::Time Schedule::next_use(std::int64_t sample, std::uint64_t epoch, std::int64_t position) const {
    constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();
    // A position that the sampler has given is in the epoch if its step is.
    const auto is_delivered = [&](std::int64_t found) {
        return is_open_ended() ? has_step(found / settings_.batch_size) : found < picks_;
    };
    for (const std::uint64_t searched : {epoch, epoch + 1}) {
        std::int64_t first = kNone;
        for (std::int64_t repeat = 0; repeat < settings_.augment; ++repeat) {
            const std::int64_t found =
                position_of(settings_.sampler->position_of(searched, sample * settings_.augment + repeat));
            if (found >= position) first = std::min(first, found);
        }
        if (first != kNone && is_delivered(first)) return time_at(searched, first);
        position = 0;
    }
    return kBeyondHorizon;
}

std::vector<Schedule::Time> Schedule::uses_after(std::span<const PickKey> keys) const {
    if (settings_.augment > 1 || keys.empty()) return {};
    const std::uint64_t next_epoch = keys.front().epoch + 1;
    std::vector<std::int64_t> places(keys.size());
    std::ranges::transform(keys, places.begin(), &PickKey::sample);
    settings_.sampler->positions_of(next_epoch, places);
    std::vector<Time> uses(keys.size());
    std::ranges::transform(places, uses.begin(), [&](std::int64_t place) {
        const std::int64_t position = position_of(place);
        return position >= 0 && position < picks() ? time_at(next_epoch, position) : kBeyondHorizon;
    });
    return uses;
}

}  // namespace feedscope
