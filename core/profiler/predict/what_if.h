#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

struct CostModel;

struct Prediction {
    Overrides changes;
    Pace pace;
    double speedup = 1;  // over the measured pace, but that of estimate() is over its own for no change
    // If no warm epoch was measured, or they beat a full link by reading ahead, or the store fell silent in
    // one, the speed-up is over this many picks a second.
    std::optional<double> predicted_base;
    std::int64_t picks_per_epoch = 0;
    std::string limit;  // what then holds the run back, to follow "limited by": "decoding", "the model"

    // With "auto" and percentages resolved.
    std::int64_t workers = 0;
    std::int64_t prefetch = 0;
    PerTier<std::int64_t> budget_bytes;
    PerTier<std::int64_t> used_bytes;
    Keep keep = Keep::Decoded;
    std::int64_t data_bytes = 0;  // the budget in which one tier then holds every sample

    std::string resolution;                // sentences on what another source.short_side does to the pictures
    std::vector<std::string> assumptions;  // a sentence for each cost that the session did not measure
};

struct HitRatePoint {
    std::int64_t budget_bytes = 0;
    double tier_share = 0;  // of the picks, served by the tier whose budget this is
    double hit_rate = 0;    // by any tier
};

// Replays a session's schedule, with the costs that it measured, under other settings. It needs neither the
// data nor the machine. Immutable once built, so any thread may call it. docs/diagnosis.md has the method.
class Predictor {
public:
    // Reads a bounded part of the session. Throws SessionError, saying why, if it has measured too little or
    // is of a watched loader.
    explicit Predictor(const SessionReader& session);

    const RunInfo& info() const noexcept;
    const Pipeline& pipeline() const noexcept;
    // Empty if the session has only its first epoch.
    const std::optional<Pace>& measured() const noexcept;
    // What that covers: "epochs 1 to 3".
    const std::string& measured_scope() const noexcept;
    // Whether a store's silences or outages are assumed not to recur.
    bool leaves_out_accidents() const noexcept;
    // At the session's latest step.
    std::int64_t workers() const noexcept;
    // The prediction for the session's own settings.
    const Prediction& unchanged() const noexcept { return unchanged_; }
    // The budget in which one tier holds every sample.
    std::int64_t data_bytes() const noexcept;
    // The same after these changes, for pixels unless tiers.keep then says "encoded".
    // Throws as predict() does.
    std::int64_t data_bytes(const Overrides& changes) const;
    // Why tiers.keep, or source.short_side, cannot be varied, in a few words; empty if it can.
    std::string why_keep_is_fixed() const;
    std::string why_side_is_fixed() const;
    // The least that leaves nearly all crops their detail, if it changes any picture.
    std::optional<std::int64_t> advisable_side() const;
    // Of the pictures whose sizes are known, before any shrinking; 0 without any.
    std::int64_t longest_short_side() const noexcept;

    // Takes up to a second. Throws ConfigError for a bad value, or a setting whose effect it cannot predict.
    Prediction predict(const Overrides& changes) const;
    // From no budget for this tier to one that holds everything, with the other settings as `changes` leaves
    // them. Takes and throws as predict() does.
    std::vector<HitRatePoint> hit_rates(Tier tier, const Overrides& changes = {}) const;

    // For searches: as predict(), on a smaller copy of a large dataset, in a few hundredths of a second.
    Prediction estimate(const Overrides& changes) const;

private:
    Prediction predict(const Overrides& changes, std::int64_t most_picks) const;

    std::shared_ptr<const CostModel> costs_;
    Prediction unchanged_;
    Prediction unchanged_estimate_;
};

}  // namespace feedscope
