#pragma once
#include "feedscope/audit/audit_tally.h"

// An audit's counts, judged and put into words. The audit has at least one epoch.
namespace feedscope {

// Whether the epochs so far all left the same picks over, so that unused samples are worth looking for.
bool leaves_the_same_picks_over(const Audit& audit);

// What has been worked out besides the epochs' counts.
struct AuditExtras {
    AuditFinding views;
    std::optional<AuditFinding> ranks;  // in place of what the indices say
    UnusedSamples unused;
    std::int64_t skipped = 0;
    std::int64_t openings = 0;  // of a loader without indices, the epochs whose first samples are known
};

// Sets the findings, and sums them up.
void conclude(Audit& audit, const AuditExtras& extras);
// Sorts the findings, and sets the result and its text.
void sum_up(Audit& audit);

}  // namespace feedscope
