#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "feedscope/chart/chart.h"
#include "feedscope/trace/loop_records.h"

// What the Tiers page shows of a watched loader, which has no tiers: its processes' memory over time.
namespace feedscope {

// Their size does not grow with the run.
struct MemoryCharts {
    Chart total;
    Chart workers;
};

// Follows one session, live or finished. One thread may use it at a time.
class MemoryFollower {
public:
    explicit MemoryFollower(std::filesystem::path session) : session_(std::move(session)) {}

    // Reads only what is new. Throws SessionError.
    MemoryCharts look();

private:
    // A round of readings, one of each process; or the highest figures of several rounds.
    struct Moment {
        double time_s = 0;
        std::int64_t epoch = 0;
        std::int64_t rounds = 1;
        std::int64_t total_bytes = 0;
        std::map<std::int64_t, std::int64_t> own_bytes;  // by worker

        void merge(const Moment& later);
    };

    void add(const ProcessMemoryRecord& record);
    void close_round();
    static Chart frame(const std::vector<Moment>& moments, Heading heading);
    static Chart total_chart(const std::vector<Moment>& moments);
    static Chart workers_chart(const std::vector<Moment>& moments);

    std::filesystem::path session_;
    std::int64_t read_ = 0;
    std::int64_t rounds_each_ = 1;
    std::vector<Moment> moments_;
    std::int64_t training_share_bytes_ = 0;  // when last read
    Moment round_;                           // the latest, to which more may come
};

}  // namespace feedscope
