#include "feedscope/predict/queue_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "feedscope/autotune/parts.h"

namespace feedscope {
namespace {

// From a notification until the thread that it wakes is running.
constexpr double kWakeUp = 40'000;

class Simulation {
public:
    Simulation(const std::vector<BatchWork>& batches, const Crew& crew, const Autotuner& autotuner)
        : batches_(batches), crew_(crew), autotuner_(autotuner), flights_(batches.size()) {}

    std::vector<SimulatedStep> run() {
        request();
        while (steps_.size() < batches_.size()) {
            feed_the_loop();
            start_copying();
            await_the_store();
            while (busy_workers_ < autotuner_.workers() && start_a_worker()) {
            }
            awake_workers_ = 0;
            end(next_to_end());
        }
        return std::move(steps_);
    }

private:
    enum class Kind { Planning, Part, Finishing, Copying, Step, Awaiting, TakingAnswers };

    struct Job {
        Kind kind;
        std::size_t batch;
        Load load;
        double started;
        double threads = 1;
        std::int64_t rows = 0;
        double left = 1;  // the share that is not done
    };
    struct Flight {
        std::int64_t rows_per_part = 0;
        std::int64_t rows_taken = 0;
        std::int64_t rows_done = 0;
        bool is_filled = false;
        bool is_ready = false;
        double fetched_at = 0;
    };

    std::int64_t rows_of(std::size_t batch) const { return std::ssize(batches_[batch].rows); }

    void request() {
        requested_ = std::max(requested_, std::min(taken_ + autotuner_.depth(), batches_.size()));
        for (; fetched_ < std::min(requested_ + crew_.batches_fetched_ahead, batches_.size()); ++fetched_) {
            const double turn = batches_[fetched_].fetching;
            if (turn > 0)
                store_free_at_ = std::max(store_free_at_ + turn, now_ + std::max(crew_.request_time, turn));
            flights_[fetched_].fetched_at = turn > 0 ? store_free_at_ : 0;
        }
    }

    void await_the_store() {
        if (is_awaiting_ || planned_ == requested_ || flights_[planned_].fetched_at <= now_) return;
        jobs_.push_back({Kind::Awaiting, planned_, {0, flights_[planned_].fetched_at - now_}, now_});
        is_awaiting_ = true;
    }

    void feed_the_loop() {
        if (is_stepping_ || !flights_[taken_].is_ready) return;
        Load load = batches_[taken_].step;
        waited_ = now_ - asked_;
        if (waited_ > 0) {
            load.asleep += kWakeUp;
            waited_ += kWakeUp;
        }
        jobs_.push_back({Kind::Step, taken_++, load, now_, crew_.step_threads});
        is_stepping_ = true;
        if (crew_.reads_ahead) request();
        autotuner_.observe(std::llround(asked_), std::llround(now_), effort_);
    }

    void start_copying() {
        if (is_copying_ || copied_ == batches_.size() || !flights_[copied_].is_filled) return;
        if (batches_[copied_].copying.length() == 0) return;
        jobs_.push_back({Kind::Copying, copied_, batches_[copied_].copying, now_});
        is_copying_ = true;
    }

    bool start_a_worker() {
        Job job{Kind::Planning, planned_, {}, now_};
        if (!is_planning_ && planned_ < requested_ && !is_awaiting_) {
            if (const Load& answers = batches_[planned_].taking_answers; answers.cpu > 0)
                jobs_.push_back({Kind::TakingAnswers, planned_, answers, now_});
            job.load = batches_[planned_].planning;
            is_planning_ = true;
        } else if (handed_out_ < planned_) {
            Flight& flight = flights_[handed_out_];
            job = {Kind::Part, handed_out_, crew_.handover, now_};
            job.rows = std::min(flight.rows_per_part, rows_of(handed_out_) - flight.rows_taken);
            const auto first = batches_[handed_out_].rows.begin() + flight.rows_taken;
            job.load = std::accumulate(first, first + job.rows, job.load);
            flight.rows_taken += job.rows;
            if (flight.rows_taken == rows_of(handed_out_)) ++handed_out_;
        } else {
            return false;
        }
        if (awake_workers_-- <= 0) job.load.asleep += kWakeUp;
        jobs_.push_back(job);
        ++busy_workers_;
        return true;
    }

    // A job computes and sleeps in turn, many times over, so it takes a steady share of a core. This finds
    // the factor by which computing must slow for those shares to fit.
    void share_the_cores() {
        constexpr int kMostRounds = 6;
        for (int round = 0; round < kMostRounds; ++round) {
            double used = 0;
            double slope = 0;
            for (const Job& job : jobs_) {
                const double share = job.load.cpu / length_of(job);
                used += job.threads * share;
                slope += job.threads * share * share;
            }
            // Newton's step for 1 / used, which is a straight line if nothing sleeps.
            const double before = slowdown_;
            slowdown_ = slope > 0 ? std::max(before + used * (used / crew_.cores - 1) / slope, 1.0) : 1;
            if (std::abs(slowdown_ - before) < 0.02 * before) return;
        }
    }

    double length_of(const Job& job) const { return 1 + job.load.asleep + slowdown_ * job.load.cpu; }

    Job next_to_end() {
        share_the_cores();
        const auto time_left = [&](const Job& job) { return job.left * length_of(job); };
        const auto first = std::ranges::min_element(jobs_, {}, time_left);
        const double passed = time_left(*first);
        const Job ended = *first;
        jobs_.erase(first);
        for (Job& job : jobs_) job.left = std::max(job.left - passed / length_of(job), 0.0);
        now_ += passed;
        if (is_awaiting_ && busy_workers_ == 0) starved_ += passed;
        workers_busy_ +=
            passed * static_cast<double>(busy_workers_) / static_cast<double>(autotuner_.workers());
        return ended;
    }

    void end(const Job& job) {
        Flight& flight = flights_[job.batch];
        const BatchWork& work = batches_[job.batch];
        switch (job.kind) {
            case Kind::Step:
                steps_.push_back(
                    {waited_, now_, workers_busy_, starved_, autotuner_.workers(), autotuner_.depth()});
                asked_ = now_;
                is_stepping_ = false;
                if (!crew_.reads_ahead) request();
                return;
            case Kind::Awaiting:
                flight.fetched_at = 0;
                is_awaiting_ = false;
                return;
            case Kind::TakingAnswers: return;
            case Kind::Copying:
                flight.is_ready = true;
                is_copying_ = false;
                ++copied_;
                return;
            case Kind::Planning:
                flight.rows_per_part =
                    crew_.splits_batches ? rows_per_part(rows_of(job.batch), autotuner_.workers(), row_time_)
                                         : rows_of(job.batch);
                is_planning_ = false;
                ++planned_;
                break;
            case Kind::Part:
                row_time_ = next_row_time(row_time_, std::llround(job.load.length()), job.rows);
                flight.rows_done += job.rows;
                [[fallthrough]];
            case Kind::Finishing:
                effort_ += {std::llround(now_ - job.started), std::llround(job.load.cpu),
                            std::llround(job.load.asleep)};
                if (flight.rows_done < rows_of(job.batch)) break;
                if (job.kind == Kind::Part && work.finishing.length() > 0)
                    return jobs_.push_back({Kind::Finishing, job.batch, work.finishing, now_});
                flight.is_filled = true;
                flight.is_ready = work.copying.length() == 0;
        }
        --busy_workers_;
        awake_workers_ = 1;
    }

    const std::vector<BatchWork>& batches_;
    const Crew& crew_;
    Autotuner autotuner_;
    std::vector<Flight> flights_;
    std::vector<Job> jobs_;
    std::vector<SimulatedStep> steps_;
    double now_ = 0;
    double slowdown_ = 1;

    // How many batches have come so far.
    std::size_t fetched_ = 0;
    std::size_t requested_ = 0;
    std::size_t planned_ = 0;
    std::size_t handed_out_ = 0;
    std::size_t copied_ = 0;
    std::size_t taken_ = 0;

    bool is_awaiting_ = false;
    bool is_planning_ = false;
    bool is_copying_ = false;
    bool is_stepping_ = false;
    std::int64_t busy_workers_ = 0;
    std::int64_t awake_workers_ = 0;  // they have just ended a job, and need no waking for the next
    double workers_busy_ = 0;
    double store_free_at_ = 0;
    double starved_ = 0;
    Nanoseconds row_time_ = 0;
    Effort effort_;
    double asked_ = 0;
    double waited_ = 0;
};

}  // namespace

std::vector<SimulatedStep> simulate(const std::vector<BatchWork>& batches, const Crew& crew,
                                    Autotuner autotuner) {
    return Simulation(batches, crew, autotuner).run();
}

}  // namespace feedscope
