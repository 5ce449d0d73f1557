#include "feedscope/pages/guards/guard_case.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/pages/guards/guard_advice.h"

namespace feedscope {
namespace {

std::string name_of_field(const Violation& violation) {
    if (violation.guard == name_of(Guard::Workers)) return "Generator";
    return violation.key ? "Field" : "Parameter";
}

std::string why_no_evidence(const GuardCase& opened, const RunInfo& run) {
    const Violation& violation = opened.violation;
    if (opened.has_kept_batch)
        return "This step's batch was kept exactly as it was delivered. Open it to see its rows and their "
               "files, or to export it.";
    if (run.offers().model || violation.key)
        return "No evidence was kept: a run stores at most 64 MiB of it. Earlier violations may have theirs.";
    // The rest of the message may say why there is no batch.
    const std::size_t rest = opened.finding.size() + 2;
    return "This finding has no values to show. " +
           violation.message.substr(std::min(rest, violation.message.size()));
}

}  // namespace

GuardCase open_case(const SessionReader& session, const Violation& violation, std::int64_t number,
                    double tolerance, int longest_picture_side) {
    const RunInfo run = session.info();
    GuardCase opened{.number = number,
                     .violation = violation,
                     .headline = headline_of(violation),
                     .finding = violation.message.substr(0, violation.message.find(". ")),
                     .when = fmt::format("{} guard · step {} · epoch {} · at {}", violation.guard,
                                         format_count(static_cast<double>(violation.step)), violation.epoch,
                                         format_clock(violation.time_s)),
                     .facts = {{"Key", violation.key ? violation.key->to_string() : ""},
                               {name_of_field(violation), violation.field},
                               {"File", violation.origin},
                               {"Content id", violation.evidence_cid}},
                     .advice = advice_for(violation, run),
                     .has_kept_batch = violation.guard == name_of(Guard::Finite) &&
                                       std::ranges::binary_search(session.kept_steps(), violation.step)};
    std::erase_if(opened.facts, [](const GuardCase::Fact& fact) { return fact.value.empty(); });
    try {
        if (std::optional<TensorBlock> block = session.evidence(number)) {
            opened.pictures = opened.evidence.emplace(violation, std::move(*block), tolerance)
                                  .pictures(longest_picture_side);
        } else {
            opened.why_no_evidence = why_no_evidence(opened, run);
        }
    } catch (const SessionError& error) {
        opened.why_no_evidence = fmt::format("The values cannot be shown, because {}.", error.what());
    }
    return opened;
}

}  // namespace feedscope
