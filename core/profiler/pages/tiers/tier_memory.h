#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "feedscope/chart/chart.h"
#include "feedscope/trace/loop_records.h"

// What the Tiers page shows of a watched loader, which has no tiers: its processes' memory over time.
namespace feedscope {

class SessionReader;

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
    // How things stand from one reading until the next; or the highest figures after several.
    struct Moment {
        double time_s = 0;
        std::int64_t readings = 1;
        std::int64_t total_bytes = 0;
        std::map<std::int64_t, std::int64_t> own_bytes;  // by worker

        void merge(const Moment& later);
    };

    void add(const ProcessMemoryRecord& record);
    void keep(const Moment& moment);
    static Chart frame(const std::vector<Moment>& moments, const SessionReader& reader);
    static Chart total_chart(const std::vector<Moment>& moments, Chart chart);
    static Chart workers_chart(const std::vector<Moment>& moments, Chart chart);

    std::filesystem::path session_;
    std::int64_t read_ = 0;
    std::int64_t readings_each_ = 1;
    std::map<std::int64_t, ProcessMemoryRecord> latest_;  // by worker
    std::vector<Moment> moments_;                         // before `now_`
    Moment now_;
};

}  // namespace feedscope
