#pragma once
#include <map>
#include <string>
#include <vector>

#include "feedscope/history/step_history.h"
#include "feedscope/trace/loop_records.h"

namespace feedscope {

inline constexpr std::int64_t kMostColumns = 400;

// What a script logged under one name. Its size does not grow with the run.
class Curve {
public:
    void add(const MetricRecord& point);

    // The steps that a group may stand for.
    std::int64_t width() const { return width_; }
    // At most kMostColumns, in order, with the values in the place of losses.
    std::vector<StepGroup> groups() const;
    const MetricRecord& latest() const { return latest_; }

private:
    struct Bin {
        StepGroup group;
        std::int64_t finite = 0;

        void merge(const Bin& later);
    };

    void put(const Bin& bin);

    std::int64_t width_ = 1;
    std::map<std::int64_t, Bin> bins_;  // by step / width_
    MetricRecord latest_;
};

// The first kMost names that were logged.
struct Curves {
    static constexpr std::size_t kMost = 64;

    void add(const MetricRecord& point);

    std::map<std::string, Curve> by_name;
    bool has_more = false;
};

}  // namespace feedscope
