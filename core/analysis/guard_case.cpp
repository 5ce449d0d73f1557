#include "feedscope/analysis/guard_case.h"

#include <fmt/format.h>

#include "feedscope/analysis/guard_advice.h"
#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {

GuardCase open_case(const SessionReader& session, const Violation& violation, std::int64_t number,
                    double tolerance, int longest_picture_side) {
    GuardCase opened{.number = number,
                     .violation = violation,
                     .headline = headline_of(violation),
                     .finding = violation.message.substr(0, violation.message.find(". ")),
                     .when = fmt::format("{} guard · step {} · epoch {} · at {}", violation.guard,
                                         format_count(static_cast<double>(violation.step)), violation.epoch,
                                         format_clock(violation.time_s)),
                     .facts = {{"Key", violation.key ? violation.key->to_string() : ""},
                               {violation.key ? "Field" : "Parameter", violation.field},
                               {"File", violation.origin},
                               {"Content id", violation.evidence_cid}},
                     .advice = advice_for(violation)};
    std::erase_if(opened.facts, [](const GuardCase::Fact& fact) { return fact.value.empty(); });
    try {
        if (std::optional<TensorBlock> block = session.evidence(number)) {
            opened.pictures = opened.evidence.emplace(violation, std::move(*block), tolerance)
                                  .pictures(longest_picture_side);
        } else {
            opened.why_no_evidence =
                "No evidence was kept: a run stores at most 64 MiB of it. Earlier violations may have "
                "theirs.";
        }
    } catch (const SessionError& error) {
        opened.why_no_evidence = fmt::format("The values cannot be shown, because {}.", error.what());
    }
    return opened;
}

}  // namespace feedscope
