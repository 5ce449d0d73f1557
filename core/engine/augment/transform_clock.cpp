#include "feedscope/augment/transform_clock.h"

namespace feedscope {

TransformClock::TransformClock(const std::vector<std::vector<FusedTransforms>>& fields) {
    for (std::size_t field = 0; field < fields.size(); ++field) {
        for (const FusedTransforms& transforms : fields[field]) groups_.emplace_back(field, transforms);
    }
}

Nanoseconds TransformClock::run(std::size_t field, std::span<const Pass> passes, const std::byte* input,
                                std::byte* output, KernelScratch& scratch) {
    // A new batch's pages are mapped when they are first written, which is no cost of its last transform.
    constexpr std::int64_t kPage = 4096;
    for (std::int64_t at = 0; !passes.empty() && at < passes.back().output_bytes(); at += kPage)
        output[at] = {};
    std::vector<Nanoseconds> times(passes.size());
    run_passes(passes, input, output, scratch, times);
    Nanoseconds all = 0;
    for (std::size_t pass = 0; Group & group : groups_) {
        if (group.field != field) continue;
        Nanoseconds time = 0;
        while (pass < group.transforms.end_pass) time += times.at(pass++);
        group.time += time;
        ++group.rows;
        all += time;
    }
    return all;
}

std::vector<TransformRecord> TransformClock::totals() const {
    std::vector<TransformRecord> records;
    for (std::int64_t position = 0; const Group& group : groups_) {
        if (group.rows > 0)
            records.push_back({0, position, group.transforms.name, group.rows, to_ms(group.time)});
        ++position;
    }
    return records;
}

}  // namespace feedscope
