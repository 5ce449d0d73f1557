#pragma once
#include <QElapsedTimer>
#include <QTimer>

#include "feedscope/pages/what_if/what_if_panels.h"
#include "widgets/common/query.h"

namespace feedscope {

// The changes that are being considered for a session, and what is predicted of them. A change is estimated
// at once, and predicted exactly when the changes have come to rest.
class Forecaster : public QObject {
    Q_OBJECT

public:
    Forecaster();

    // Reads the session if it has not been read, or has gone on for some seconds since.
    void follow(const std::filesystem::path& session, const RunState& state);
    void forget();

    const Overrides& changes() const { return changes_; }
    void setChanges(const Overrides& changes);
    Tier chartedTier() const { return charted_; }
    void setChartedTier(Tier tier);

    // Null until the session has been read, and if it cannot be: whyNoPredictor() then says why.
    const Predictor* predictor() const { return predictor_.get(); }
    const std::string& whyNoPredictor() const { return why_no_predictor_; }
    // These stay as they were until the answers for newer changes arrive.
    Forecast forecast(const Verdict& verdict) const;
    const HitRateChart& hitRates() const { return hit_rates_; }

signals:
    void changed();

private:
    bool isDue(const RunState& state) const;
    void ask(Query& query, const std::function<Background::Reply()>& job);
    void adopt(std::shared_ptr<const Predictor> predictor);
    void accept(const Prediction& prediction);
    void refuse(const std::string& why);
    void predict();
    void chart();

    Overrides changes_;
    Tier charted_ = Tier::Ram;
    std::shared_ptr<const Predictor> predictor_;
    std::string why_no_predictor_;
    Prediction prediction_;
    std::string refusal_;  // if set, it takes the place of that
    HitRateChart hit_rates_;
    std::optional<Overrides> charted_changes_;

    std::optional<RunState> read_at_;
    QElapsedTimer since_read_;
    qint64 work_ms_ = 0;  // since then
    QTimer at_rest_;
    Query reader_;
    Query quick_;
    Query exact_;
    Query charter_;
};

}  // namespace feedscope
