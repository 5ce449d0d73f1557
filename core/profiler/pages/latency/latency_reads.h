#pragma once
#include <array>
#include <map>
#include <span>
#include <vector>

#include "feedscope/trace/records.h"

// The times of single reads from the source, of which there may be too many to keep.
namespace feedscope {

// In milliseconds. Each is the smallest value that so many do not exceed, as in the summary.
struct LatencyFigures {
    std::int64_t count = 0;
    double p50 = 0;
    double p90 = 0;
    double p99 = 0;
    double max = 0;

    // Reorders them.
    static LatencyFigures of(std::span<double> values_ms);
    bool operator==(const LatencyFigures&) const = default;
};

struct TimedRead {
    PickTrace pick;
    std::int64_t step = 0;
    std::int64_t epoch = 0;
};

// Counts times by their first three digits, so percentiles have as many; the maximum is exact.
class ReadTimes {
public:
    struct Bin {
        std::int64_t count = 0;
        std::uint32_t slowest_us = 0;
        TimedRead slowest;
    };

    void add(std::uint32_t time_us, const TimedRead& read);
    LatencyFigures figures() const;
    // From the quickest on; some are empty.
    const std::vector<Bin>& bins() const { return bins_; }

private:
    std::int64_t count_ = 0;
    std::vector<Bin> bins_;
};

// The source reads of some steps, which are added in order.
class SourceReads {
public:
    static constexpr std::size_t kSlowest = 50;

    void add(std::int64_t step, std::int64_t epoch, const std::vector<PickTrace>& picks);

    // `stage` is Read or Decode.
    const ReadTimes& times(Stage stage) const { return all_[index_of(stage)]; }
    LatencyFigures figures(Stage stage, std::int64_t epoch) const;
    // Each sample's slowest read, the slowest first.
    const std::vector<TimedRead>& slowest() const { return slowest_; }

private:
    static std::size_t index_of(Stage stage) { return stage == Stage::Read ? 0 : 1; }
    void begin_epoch(std::int64_t epoch);
    void rank(const TimedRead& read);

    std::array<ReadTimes, 2> all_;
    std::int64_t epoch_ = 0;
    std::array<ReadTimes, 2> in_epoch_;
    std::map<std::int64_t, std::array<LatencyFigures, 2>> earlier_epochs_;
    std::vector<TimedRead> slowest_;
};

}  // namespace feedscope
