#pragma once
#include <span>

#include "feedscope/audit/audit_record.h"
#include "feedscope/chart/listing.h"

namespace feedscope {

// What went wrong in a whole run, by the guards, the audit, its waits and its end.
struct Problems {
    std::vector<Problem> found;          // the worst first
    std::vector<std::string> unchecked;  // a sentence for each kind that was not looked for
};

// Of one session or of the ranks of one job, with their audit. Throws SessionError.
Problems problems_in(std::span<const std::filesystem::path> files, const Audit& audit);
// It audits them first.
Problems problems_in(std::span<const std::filesystem::path> files);

// All that is known of it but the advice, in sentences that name a few of its samples.
std::string text_of(const Problem& problem, const std::string& source_path = {});

// A row for each, which leads to its evidence.
Listing problems_listing(const Problems& problems, const RunInfo& info);

}  // namespace feedscope
