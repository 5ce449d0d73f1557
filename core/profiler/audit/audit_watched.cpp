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
        return open_check("repeated", "No sample is known to have come twice",
                          "Without indices, only samples that several workers deliver alike are noticed.");
    }
    return {Level::Fault,
            "repeated",
            "The workers deliver the same samples",
            count > 0 ? fmt::format("At least {} came again.", format_counted(count, "sample"))
                      : violation->message + ".",
            "Give each worker its own samples in __iter__, by torch.utils.data.get_worker_info(), and before "
            "any shuffle that differs between them. Or set num_workers to 1.",
            Selection::of_step(violation != nullptr ? violation->step : 0)};
}

AuditFinding order_of_stream(const Audit& audit, std::int64_t openings) {
    const RunInfo& info = audit.sessions[0].info;
    if (openings < 2)
        return open_check("order", "No orders to compare",
                          "That takes two epochs whose samples can be told apart.");
    const auto again =
        std::ranges::find_if(audit.epochs, [](const auto& each) { return each.same_order.has_value(); });
    if (again == audit.epochs.end() || !again->same_order) {
        // A dataset that augments by itself gives other contents for the same samples.
        if (info.watched.named_by.empty())
            return open_check("order", "No epoch is known to repeat an order",
                              "Their first samples' contents differ.");
        return {Level::Passed, "order", "No epoch repeats an earlier order",
                fmt::format("Compared the first samples of {}.", format_counted(openings, "epoch"))};
    }
    AuditFinding finding{
        .level = Level::Remark,
        .check = "order",
        .title = "The order repeats; nothing says that it should be shuffled",
        .detail = fmt::format("Epoch {} begins with the samples of epoch {}, in the same order.",
                              again->epoch, again->same_order->epoch),
        .where = Selection::of_step(again->first_step)};
    if (!info.shuffles || info.role == "validation") return finding;
    finding.level = Level::Fault;
    finding.title = "The order repeats, though the stream shuffles";
    finding.advice =
        info.watched.persistent_workers
            ? "Persistent workers keep their own copy of the dataset, which set_epoch() does not "
              "reach. Keep the epoch in a multiprocessing.Value, or turn persistent_workers off."
            : "Seed its shuffle with the epoch's number, as by dataset.set_epoch(epoch).";
    return finding;
}

std::string_view check_for(const Problem& problem) {
    if (problem.kind.starts_with("validation_")) return "validation";
    if (problem.kind == "same_draws") return "workers";
    if (problem.kind == "drift") return "drift";
    if (problem.kind == "hidden_class") return "classes";
    return problem.kind == "repeated" ? "repeated" : "";
}

}  // namespace

bool ignores_other_ranks(const RunInfo& info) {
    return info.is_watched() && info.world_size > 1 && !info.draws_freely &&
           (info.watched.sampler == "RandomSampler" || info.watched.sampler == "SequentialSampler");
}

std::vector<AuditFinding> findings_without_indices(const Audit& audit,
                                                   const std::optional<AuditFinding>& ranks,
                                                   std::int64_t openings) {
    const RunInfo& info = audit.sessions[0].info;
    std::int64_t delivered = 0;
    for (const EpochAudit& epoch : audit.epochs) delivered += epoch.delivered;
    std::vector<AuditFinding> findings{
        open_check("missing", "Whether samples are missing cannot be known",
                   fmt::format("{} has no indices. Counted {} in {}.", info.watched.dataset,
                               format_counted(delivered, "sample"),
                               format_counted(std::ssize(audit.epochs), "epoch"))),
        duplicates(audit)};
    if (info.world_size > 1) {
        findings.push_back(ranks.value_or(
            open_check("ranks", "Whether ranks share samples cannot be known",
                       "That takes each rank's session, with samples that can be told apart.")));
        if (info.role == "validation") findings.back().level = std::min(findings.back().level, Level::Remark);
    }
    findings.push_back(order_of_stream(audit, openings));
    findings.push_back(open_check("views", "Views cannot be compared", "That takes indices."));
    return findings;
}

void judge_unknown_sampler(const Audit& audit, AuditFinding& missing, AuditFinding& repeated) {
    const RunInfo& info = audit.sessions[0].info;
    // Samplers that group by size fill up or drop a last batch for each group.
    const std::int64_t leeway = std::max(info.samples / 50, 4 * info.batch_size * info.world_size);
    // One that lists fewer indices than the data has is of a subset.
    const bool is_subset = info.sampler_picks > 0 && info.sampler_picks < info.samples;
    std::int64_t never = is_subset ? info.sampler_picks : info.samples;
    std::int64_t whole_epochs = 0;
    bool finds_more = false;
    const EpochAudit* doubling = nullptr;
    for (const EpochAudit& epoch : audit.epochs) {
        never -= epoch.new_picks;
        if (epoch.is_whole) finds_more = ++whole_epochs == 1 || epoch.new_picks > 0;
        if (doubling == nullptr && epoch.drawn_again > std::min(leeway, info.samples / 4)) doubling = &epoch;
    }
    const bool has_all_ranks = std::ssize(audit.sessions) >= info.world_size;
    const bool loses =
        has_all_ranks && whole_epochs > 1 && !finds_more && never >= info.batch_size * info.world_size;
    const Level level = loses && doubling != nullptr ? Level::Fault : Level::Warning;
    const std::string advice =
        fmt::format("Unless that is meant, have the {} give each index once an epoch.", info.watched.sampler);
    if (loses) {
        missing = {level, "missing",
                   fmt::format("The sampler never gives {} of {}", format_count(never),
                               format_counted(info.samples, "sample")),
                   fmt::format("None of {} had them, and the last brought no new sample.",
                               format_counted(whole_epochs, "whole epoch")),
                   advice};
    } else if (has_all_ranks && never <= 0 && !is_subset) {
        missing = {Level::Passed, "missing", "Every sample has come", missing.detail};
    }
    if (doubling != nullptr) {
        repeated = {
            level,
            "repeated",
            "The sampler gives samples more than once in an epoch",
            fmt::format("In epoch {}, {} of {} were repeats.", doubling->epoch,
                        format_count(doubling->drawn_again), format_counted(doubling->delivered, "sample")),
            advice,
            Selection::of_step(doubling->first_step)};
    }
}

void add_noticed(const Audit& audit, std::vector<AuditFinding>& findings) {
    if (const Violation* const violation = first_on_workers(audit, "random")) {
        findings.push_back({Level::Warning, "workers", "The workers draw the same random numbers",
                            fmt::format("Their copies of {} have one state, so they augment alike.",
                                        violation->field.empty() ? "a generator" : violation->field),
                            "Seed it in worker_init_fn from torch.utils.data.get_worker_info().seed, and "
                            "never with a constant.",
                            Selection::of_step(violation->step)});
    }
    for (const Problem& problem : audit.noticed) {
        const std::string check(check_for(problem));
        if (check.empty()) continue;
        std::erase_if(findings,
                      [&](const auto& each) { return each.check == check && each.level < Level::Warning; });
        findings.push_back({.level = problem.level == Problem::Level::Fault ? Level::Fault : Level::Warning,
                            .check = check,
                            .title = problem.title,
                            .detail = problem.detail,
                            .advice = problem.advice,
                            .was_noticed = true});
    }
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
    const std::string& sampler = info.watched.sampler;
    if (is_distributed(info) || !sampler.ends_with("RandomSampler")) {
        return "sampler.set_epoch(epoch) is missing: call it before each epoch, on the sampler that "
               "shuffles. If "
               "that has none, seed it with the epoch's number.";
    }
    return "Something seeds torch, or the DataLoader's generator, with the same number before each epoch. "
           "Seed it once, or with the epoch's number.";
}

}  // namespace feedscope
