#pragma once
#include <map>

#include "feedscope/chart/chart.h"
#include "feedscope/pages/latency/latency_reads.h"

namespace feedscope {

// In full up to 99,999, and then "200k" or "1.25M".
std::string format_short_count(double count);

// Times on a logarithmic axis, whose x is log10 of milliseconds. Times of zero have no place on it.
class LatencyHistogram {
public:
    // Adds `count` times, of which `time_ms` is the slowest, and is where the bar leads if it is the bar's.
    // `selection` is called only then.
    template <class Select>
    void add(double time_ms, Tier tier, std::int64_t count, Select selection) {
        if (!(time_ms > 0)) return;
        Bar& bar = bars_[bar_of(time_ms)];
        bar.counts[tier] += count;
        if (time_ms <= bar.slowest_ms) return;
        bar.slowest_ms = time_ms;
        bar.slowest = selection();
    }

    bool empty() const { return bars_.empty(); }
    // `noun` is what was counted. Bars are stacked by tier, unless an ink is given. Not for an empty one.
    Chart chart(const LatencyFigures& figures, std::string_view noun, std::optional<Ink> ink) const;

    // The stretch of the x axis of the bar that has this time, which is above zero.
    static std::pair<double, double> stretch_of(double time_ms);

private:
    struct Bar {
        PerTier<std::int64_t> counts;
        double slowest_ms = 0;
        Selection slowest;
    };

    static int bar_of(double time_ms);

    std::map<int, Bar> bars_;
};

}  // namespace feedscope
