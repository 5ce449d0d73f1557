#pragma once
#include "feedscope/audit/audit_record.h"

// What an audit has to say in its own way about a watched DataLoader. The audit has at least one epoch.
namespace feedscope {

// Whether its keys are merely running numbers.
inline bool lacks_indices(const RunInfo& info) {
    return !info.offers().indices;
}

// Whether it is a rank whose sampler takes no notice of the other ranks.
bool ignores_other_ranks(const RunInfo& info);

// In place of all the findings on keys and views. `openings` counts the epochs whose first samples are known.
std::vector<AuditFinding> findings_without_indices(const Audit& audit,
                                                   const std::optional<AuditFinding>& ranks,
                                                   std::int64_t openings);
// The tally lets such a sampler draw freely. These two findings are replaced where it loses or doubles data.
void judge_unknown_sampler(const Audit& audit, AuditFinding& missing, AuditFinding& repeated);
// What only the script's own process could see.
void add_noticed(const Audit& audit, std::vector<AuditFinding>& findings);

// What to change in the script.
std::string watched_advice_on_picks(const RunInfo& info);
std::string watched_advice_on_ranks(const RunInfo& info);
std::string watched_advice_on_order(const RunInfo& info);

}  // namespace feedscope
