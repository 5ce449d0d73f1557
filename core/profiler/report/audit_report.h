#pragma once
#include <string>

#include "feedscope/audit/audit_record.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope {

// `job` compares the audited sessions, if they are several ranks.
std::string audit_text(const Audit& audit, const std::optional<RankComparison>& job = {});
std::string audit_json(const Audit& audit, const std::optional<RankComparison>& job = {});

}  // namespace feedscope
