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

std::shared_ptr<const Sampler> built_in_sampler(const ScheduleSettings& settings) {
    const std::int64_t picks = settings.samples * settings.augment;
    if (!settings.shuffle) return std::make_shared<SequentialSampler>(picks);
    const std::uint64_t seed =
        settings.shuffle_seed.value_or(ExperimentSeed::from_master(settings.seed).data_shuffle);
    if (settings.shards.empty()) return std::make_shared<RandomSampler>(picks, seed);
    return std::make_shared<ShardwiseSampler>(settings.shards, settings.augment, seed);
}

const ListedSampler* as_listed(const ScheduleSettings& settings) {
    return dynamic_cast<const ListedSampler*>(settings.sampler.get());
}

}  // namespace

Schedule::Schedule(const ScheduleSettings& settings) : settings_(settings) {
    settings_.augment = std::max<std::int64_t>(settings.augment, 1);
    if (!settings_.sampler) settings_.sampler = built_in_sampler(settings_);
    check_settings();

    const std::int64_t all_picks = settings_.sampler->size();
    const std::int64_t per_step = settings.batch_size * settings.world_size;
    picks_of_all_ranks_ = settings.drop_last ? all_picks - all_picks % per_step : all_picks;
    if (settings.step_limit > 0 && settings.step_limit < divide_up(picks_of_all_ranks_, per_step))
        picks_of_all_ranks_ = settings.step_limit * per_step;
    picks_ = divide_up(picks_of_all_ranks_ - settings.rank, settings.world_size);
}

void Schedule::check_settings() const {
    const std::int64_t batch_size = settings_.batch_size;
    const std::int64_t ranks = settings_.world_size;
    const std::int64_t picks = settings_.sampler->size();
    if (settings_.samples <= 0) throw ConfigError("the dataset is empty");
    if (picks <= 0) throw ConfigError("the sampler has no picks");
    if (batch_size <= 0)
        throw ConfigError(fmt::format("expected a batch_size of at least 1, found {}", batch_size));
    if (settings_.rank < 0 || settings_.rank >= ranks) {
        throw ConfigError(fmt::format("expected a rank from 0 to below world_size, which is {}, found {}",
                                      ranks, settings_.rank));
    }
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

std::int64_t Schedule::steps() const noexcept {
    return divide_up(picks_, settings_.batch_size);
}

std::int64_t Schedule::rows_in(std::int64_t step) const noexcept {
    return std::min(settings_.batch_size, picks_ - step * settings_.batch_size);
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
    if (const std::int64_t picks = settings_.samples * settings_.augment; pick < 0 || pick >= picks) {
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
    for (const std::uint64_t searched : {epoch, epoch + 1}) {
        std::int64_t first = picks_;
        for (std::int64_t repeat = 0; repeat < settings_.augment; ++repeat) {
            const std::int64_t found =
                position_of(settings_.sampler->position_of(searched, sample * settings_.augment + repeat));
            if (found >= position) first = std::min(first, found);
        }
        if (first < picks_) return time_at(searched, first);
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
        return position >= 0 && position < picks_ ? time_at(next_epoch, position) : kBeyondHorizon;
    });
    return uses;
}

}  // namespace feedscope
