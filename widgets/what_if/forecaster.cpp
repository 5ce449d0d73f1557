#include "widgets/what_if/forecaster.h"

#include "feedscope/pages/what_if/what_if_knobs.h"

namespace feedscope {
namespace {

using Reply = Background::Reply;

constexpr int kRestingMs = 150;
// Following a live run takes about a fortieth of a core.
constexpr qint64 kRestPerWork = 40;
constexpr qint64 kShortestRestMs = 3000;
constexpr qint64 kLongestRestMs = 60'000;

}  // namespace

Forecaster::Forecaster()
    : reader_([this](const std::string& why) {
          why_no_predictor_ = why;
          emit changed();
      }),
      quick_([this](const std::string& why) { refuse(why); }),
      exact_([this](const std::string& why) { refuse(why); }),
      charter_([this](const std::string& why) {
          hit_rates_ = {{.why_empty = why}};
          emit changed();
      }) {
    at_rest_.setSingleShot(true);
    connect(&at_rest_, &QTimer::timeout, this, &Forecaster::predict);
}

bool Forecaster::isDue(const RunState& state) const {
    if (!read_at_ || read_at_->is_live() != state.is_live()) return true;
    const qint64 rest = predictor_ ? std::clamp(kRestPerWork * work_ms_, kShortestRestMs, kLongestRestMs) : 0;
    return state.elapsed_s != read_at_->elapsed_s && !reader_.busy() && since_read_.hasExpired(rest);
}

void Forecaster::follow(const std::filesystem::path& session, const RunState& state) {
    if (!isDue(state)) return;
    read_at_ = state;
    since_read_.start();
    work_ms_ = 0;
    ask(reader_, [this, session]() -> Reply {
        return [this, read = std::make_shared<const Predictor>(SessionReader(session))] { adopt(read); };
    });
}

void Forecaster::forget() {
    for (Query* query : {&reader_, &quick_, &exact_, &charter_}) query->cancel();
    at_rest_.stop();
    changes_.clear();
    charted_ = Tier::Ram;
    predictor_.reset();
    why_no_predictor_.clear();
    hit_rates_ = {};
    read_at_.reset();
}

void Forecaster::ask(Query& query, const std::function<Reply()>& job) {
    query.ask([this, job](const std::stop_token& stop) -> Reply {
        if (stop.stop_requested()) return {};
        QElapsedTimer work;
        work.start();
        const Reply reply = job();
        return [this, reply, ms = work.elapsed()] {
            work_ms_ += ms;
            reply();
            emit changed();
        };
    });
}

void Forecaster::adopt(std::shared_ptr<const Predictor> predictor) {
    if (!predictor_) accept(predictor->unchanged());
    predictor_ = std::move(predictor);
    charted_changes_.reset();
    if (!at_rest_.isActive()) predict();
}

Forecast Forecaster::forecast(const Verdict& verdict) const {
    return refusal_.empty() ? forecast_of(*predictor_, verdict, prediction_)
                            : refused_forecast(*predictor_, verdict, refusal_);
}

void Forecaster::accept(const Prediction& prediction) {
    prediction_ = prediction;
    refusal_.clear();
}

void Forecaster::refuse(const std::string& why) {
    refusal_ = why;
    emit changed();
}

void Forecaster::setChanges(const Overrides& changes) {
    const Overrides before = std::exchange(changes_, changes);
    if (before == changes) return;
    // The chart follows the budget that was set last.
    for (const Tier tier : kKeepingTiers) {
        if (!changes.empty() && changes.back().starts_with(budget_setting(tier)) &&
            std::ranges::count(before, changes.back()) == 0)
            setChartedTier(tier);
    }
    if (predictor_) {
        exact_.cancel();
        at_rest_.start(kRestingMs);
        ask(quick_, [this, predictor = predictor_, changes]() -> Reply {
            const Prediction prediction =
                changes.empty() ? predictor->unchanged() : predictor->estimate(changes);
            return [this, prediction] { accept(prediction); };
        });
    }
    emit changed();
}

void Forecaster::setChartedTier(Tier tier) {
    if (std::exchange(charted_, tier) == tier) return;
    charter_.cancel();
    hit_rates_ = {};
    charted_changes_.reset();
    if (predictor_) chart();
    emit changed();
}

void Forecaster::predict() {
    ask(exact_, [this, predictor = predictor_, changes = changes_]() -> Reply {
        const Prediction prediction = changes.empty() ? predictor->unchanged() : predictor->predict(changes);
        return [this, prediction] {
            quick_.cancel();
            accept(prediction);
        };
    });
    chart();
}

void Forecaster::chart() {
    const Overrides changes = changes_to_hit_rates(changes_, charted_);
    if (std::exchange(charted_changes_, changes) == changes) return;
    ask(charter_, [this, predictor = predictor_, tier = charted_, changes]() -> Reply {
        return [this, made = hit_rate_chart(*predictor, tier, predictor->hit_rates(tier, changes))] {
            hit_rates_ = made;
        };
    });
}

}  // namespace feedscope
