#pragma once
#include <span>

#include "feedscope/audit/audit_record.h"

// Whether a sample's views change, told from the checksums of the checksummed samples.
namespace feedscope {

// In order of epoch, and with each key once, since a key that comes twice is bound to look the same.
std::vector<ChecksumRecord> distinct_views(std::vector<ChecksumRecord> checksums);

// These take distinct views. `epochs` is in order.
void count_identical_views(std::span<const ChecksumRecord> views, std::span<EpochAudit> epochs);
AuditFinding judge_views(std::span<const ChecksumRecord> views, const RunInfo& info);

}  // namespace feedscope
