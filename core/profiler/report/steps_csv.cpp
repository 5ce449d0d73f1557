#include "feedscope/report/steps_csv.h"

#include <fmt/format.h>

namespace feedscope {

std::string steps_csv(std::span<const std::filesystem::path> sessions) {
    std::string csv = "step,epoch,start_s,wait_ms,compute_ms,loss,paused,latency_ms,queue_depth,picks";
    for (const Tier tier : kTiers) csv += fmt::format(",{}_picks", name_of(tier));
    for (const Stage stage : kStages) csv += fmt::format(",{}_ms", name_of(stage));
    csv += ",held_by,sync_ms,rank\n";
    for (const std::filesystem::path& file : sessions) {
        const SessionReader session(file);
        session.for_each_step(0, [&, rank = session.info().rank](const StepRecord& step) {
            csv +=
                fmt::format("{},{},{:.6f},{:.4f},{:.4f},{},{:d},{:.4f},{},{},{},{:.4f},{},{:.4f},{}\n",
                            step.step, step.epoch, step.start_s, step.wait_ms, step.compute_ms,
                            step.loss ? fmt::format("{:.9g}", *step.loss) : "", step.paused, step.latency_ms,
                            step.queue_depth, step.served.sum(), fmt::join(step.served.values, ","),
                            fmt::join(step.work_ms.values, ","), name_of(step.held_by), step.sync_ms, rank);
        });
    }
    return csv;
}

}  // namespace feedscope
