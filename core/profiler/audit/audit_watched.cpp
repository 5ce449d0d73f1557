#include "feedscope/audit/audit_watched.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Level = AuditFinding::Level;

bool is_distributed(const RunInfo& info) {
    return info.watched.sampler.find("Distributed") != std::string::npos || info.padding > 0;
}

const Violation* first_on_workers(const Audit& audit, std::string_view context) {
    const auto found = std::ranges::find(audit.on_workers, context, &Violation::context);
    return found == audit.on_workers.end() ? nullptr : &*found;
}

AuditFinding duplicates(const Audit& audit) {
    std::int64_t count = 0;
    for (const EpochAudit& epoch : audit.epochs) count += epoch.repeated_in_rank;
    const Violation* const violation = first_on_workers(audit, "duplicates");
    if (count == 0 && violation == nullptr) {
        return {
            Level::Remark, "repeated", "No sample is known to have come twice",
            audit.sessions[0].info.watched.num_workers > 1
                ? "Only the first few hundred samples of each worker are compared with the other workers'."
                : "Without indices, only samples that several workers deliver alike are noticed."};
    }
    return {Level::Fault,
            "repeated",
            "The workers deliver the same samples",
            count > 0 ? fmt::format(
                            "At least {} came again; only the first few hundred of each worker are compared.",
                            format_counted(count, "sample"))
                      : violation->message + ".",
            "Each worker runs the whole of an IterableDataset. Split the samples in __iter__ by "
            "torch.utils.data.get_worker_info(), or set num_workers to 1.",
            Selection::of_step(violation != nullptr ? violation->step : 0)};
}

}  // namespace

bool ignores_other_ranks(const RunInfo& info) {
    return info.is_watched() && info.world_size > 1 && !info.draws_freely &&
           (info.watched.sampler == "RandomSampler" || info.watched.sampler == "SequentialSampler");
}

std::vector<AuditFinding> findings_without_indices(const Audit& audit) {
    const RunInfo& info = audit.sessions[0].info;
    std::int64_t delivered = 0;
    for (const EpochAudit& epoch : audit.epochs) delivered += epoch.delivered;
    std::vector<AuditFinding> findings{
        {Level::Remark, "missing", "Whether samples are missing cannot be known",
         fmt::format("{} has no indices. Counted {} in {}.", info.watched.dataset,
                     format_counted(delivered, "sample"), format_counted(std::ssize(audit.epochs), "epoch"))},
        duplicates(audit)};
    if (info.world_size > 1) {
        findings.push_back({Level::Remark, "ranks", "Whether ranks share samples cannot be known",
                            "That takes indices.",
                            "See that the dataset splits its samples by torch.distributed.get_rank()."});
    }
    findings.push_back({Level::Remark, "order", "Orders cannot be compared", "That takes indices."});
    findings.push_back({Level::Remark, "views", "Views cannot be compared", "That takes indices."});
    return findings;
}

std::optional<AuditFinding> shared_randomness(const Audit& audit) {
    const Violation* const violation = first_on_workers(audit, "random");
    if (violation == nullptr) return std::nullopt;
    return {
        {Level::Warning, "workers", "The workers draw the same random numbers",
         fmt::format("Their copies of {} have one state, so they augment alike.",
                     violation->field.empty() ? "a generator" : violation->field),
         "Seed it in worker_init_fn from torch.utils.data.get_worker_info().seed, and never with a constant.",
         Selection::of_step(violation->step)}};
}

std::string watched_advice_on_picks(const RunInfo& info) {
    return fmt::format(
        "The {} should give each index once. See that nothing changes it, or the dataset's length, between "
        "epochs.",
        info.watched.sampler);
}

std::string watched_advice_on_ranks(const RunInfo& info) {
    if (is_distributed(info))
        return "Give DistributedSampler the same seed and the same set_epoch() on every rank, and each its "
               "own rank.";
    return fmt::format(
        "Give the DataLoader sampler=DistributedSampler(dataset) in place of {}, and call "
        "sampler.set_epoch(epoch) before each epoch. If each rank's dataset is a shard already, its indices "
        "say nothing, and all is well.",
        info.draws_freely ? "its " + info.watched.sampler + ", or seed that by rank" : "shuffle");
}

std::string watched_advice_on_order(const RunInfo& info) {
    if (is_distributed(info)) {
        return "sampler.set_epoch(epoch) is missing: call it before each epoch, or DistributedSampler "
               "shuffles alike every time.";
    }
    return "Something seeds torch, or the DataLoader's generator, with the same number before each epoch. "
           "Seed it once, or with the epoch's number.";
}

}  // namespace feedscope
