#pragma once
#include "feedscope/audit/audit_tally.h"

// An audit's counts, judged and put into words. The audit has at least one epoch.
namespace feedscope {

// Whether the epochs so far all left the same picks over, so that unused samples are worth looking for.
bool leaves_the_same_picks_over(const Audit& audit);

// Sets the audit's findings, result and text. `skipped` counts samples.
void conclude(Audit& audit, AuditFinding views, const UnusedSamples& unused, std::int64_t skipped);

}  // namespace feedscope
