#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "feedscope/predict/picture_model.h"
#include "feedscope/predict/store_pace.h"
#include "feedscope/predict/what_if.h"

namespace feedscope {

// What some work takes when it has a core to itself, in nanoseconds.
struct Load {
    double cpu = 0;
    double asleep = 0;

    double length() const { return cpu + asleep; }
    Load operator*(double factor) const { return {cpu * factor, asleep * factor}; }
    Load operator+(const Load& more) const { return {cpu + more.cpu, asleep + more.asleep}; }
    Load& operator+=(const Load& more) { return *this = *this + more; }
};

struct SampleCost {
    float weight = 1;        // its time at the source, over the mean
    std::int64_t bytes = 0;  // as a tier keeps it
};

// All that a prediction takes from a session.
struct CostModel {
    RunInfo info;
    Pipeline pipeline;
    std::optional<Pace> measured;
    std::string measured_scope;
    double quickest_picks_per_s = 0;  // of a whole warm epoch
    StoreUpsets upsets;
    std::int64_t workers = 0;  // at the latest step
    bool has_evicted = false;
    bool reads_on_demand = false;  // until workers or prefetch is given
    double rows_from_ram = 0;      // the share of those whose cost was measured

    // Empty for a task that the run never did. It is for each byte where by_the_byte() says so, and otherwise
    // for each of what the task counts. Source is of a whole picture, and without waiting for a remote store.
    PerTask<std::optional<Load>> loads;
    bool source_was_cold = false;  // it was read in the first epoch only
    bool source_decodes = false;   // more than it computes in reading
    // Where pictures are decoded only as far as a crop needs, the share of the measured reads that were.
    std::optional<double> cropped_reads;
    double cropped_decoding = 1;  // what that takes of a whole one's time
    double step_threads = 1;      // at work while the loop's thread computes
    double cores = 1;             // this rank's share, less what the recorder and the window take

    // A large dataset's samples share entries, and one that was never read has another's.
    std::vector<SampleCost> samples;
    std::int64_t samples_seen = 0;
    std::int64_t data_bytes = 0;

    Keep keep = Keep::Decoded;  // never Auto
    // The means of a sample. The second is 0 where the source has no stored form.
    double decoded_bytes = 0;
    double stored_bytes = 0;
    std::shared_ptr<const PictureModel> pictures;

    bool is_remote = false;
    bool copies_fall_short = false;  // later epochs would fetch samples one by one, which the run never did
    double fetch_time = 0;           // of a request, or asleep in a local read
    std::optional<StorePace> store;

    double fetched_bytes() const { return stored_bytes > 0 ? stored_bytes : decoded_bytes; }
    double kept_bytes() const { return keep == Keep::Encoded ? stored_bytes : decoded_bytes; }
    const SampleCost& sample(std::int64_t index) const { return samples[index % samples.size()]; }
    // Whether the step is a program's, which the pipeline's workload does not describe.
    bool has_own_model() const { return info.workload == "custom" || info.has_own_loop(); }
    bool has_own_memory() const { return info.device != "cpu"; }
};

constexpr bool by_the_byte(Task task) {
    return task == Task::DiskFirstRead || task == Task::DiskRead || task == Task::DiskFill ||
           task == Task::RamFill || task == Task::Upload;
}

// Throws SessionError if the session has measured too little, or is of a watched loader.
CostModel measure_costs(const SessionReader& session);

// What the run would have measured with its pictures kept and shrunk so. Its pictures have been timed.
CostModel with_pictures(const CostModel& own, Keep keep, std::int64_t side);

// That of run_figures(); empty without a warm epoch.
std::optional<Pace> measured_pace(std::span<const EpochRecord> epochs);
inline std::optional<Pace> measured_pace(const SessionReader& session) {
    return measured_pace(session.epochs());
}

}  // namespace feedscope
