#include "feedscope/pick/schedule.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {

Schedule::Schedule(const ScheduleSettings& settings) : settings_(settings) {
    if (settings.samples <= 0) throw ConfigError("the dataset is empty");
    if (settings.batch_size <= 0) {
        throw ConfigError(fmt::format("expected a batch_size of at least 1, found {}", settings.batch_size));
    }
    settings_.augment = std::max<std::int64_t>(settings.augment, 1);
    const std::int64_t all_picks = settings.samples * settings_.augment;
    if (settings.drop_last && all_picks < settings.batch_size) {
        throw ConfigError(
            fmt::format("an epoch has {}, less than one batch of {}; lower loader.batch_size or set "
                        "loader.drop_last = false",
                        format_counted(all_picks, "pick"), settings.batch_size));
    }

    picks_ = settings.drop_last ? all_picks - all_picks % settings.batch_size : all_picks;
    if (settings.step_limit > 0 && settings.step_limit < steps())
        picks_ = settings.step_limit * settings.batch_size;
    if (settings.shuffle) {
        sampler_ = std::make_shared<RandomSampler>(all_picks,
                                                   ExperimentSeed::from_master(settings.seed).data_shuffle);
    } else {
        sampler_ = std::make_shared<SequentialSampler>(all_picks);
    }
}

std::int64_t Schedule::steps() const noexcept {
    return divide_up(picks_, settings_.batch_size);
}

std::int64_t Schedule::rows_in(std::int64_t step) const noexcept {
    return std::min(settings_.batch_size, picks_ - step * settings_.batch_size);
}

PickKey Schedule::key_at(std::uint64_t epoch, std::int64_t position) const {
    return PickKey::from_pick(sampler_->pick_at(epoch, position), settings_.augment, epoch, settings_.seed);
}

Schedule::Time Schedule::next_use(std::int64_t sample, std::uint64_t epoch, std::int64_t position) const {
    for (const std::uint64_t searched : {epoch, epoch + 1}) {
        std::int64_t first = picks_;
        for (std::int64_t repeat = 0; repeat < settings_.augment; ++repeat) {
            const std::int64_t found = sampler_->position_of(searched, sample * settings_.augment + repeat);
            if (found >= position) first = std::min(first, found);
        }
        if (first < picks_) return time_at(searched, first);
        position = 0;
    }
    return kBeyondHorizon;
}

}  // namespace feedscope
