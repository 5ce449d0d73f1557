#pragma once
#include "feedscope/audit/audit_record.h"
#include "feedscope/chart/listing.h"

namespace feedscope {

// The audit's part of the Guards page.
struct AuditPanel {
    Listing findings;
    std::string explanation;  // of the selected finding, or else of the first that has advice
};

// Beside an open violation there is little room, so it is brief: only faults and warnings, a line each.
AuditPanel audit_panel(const Audit& audit, const std::string& progress, const Selection& selection,
                       bool is_brief);

// The first cell of a finding's row.
Cell level_cell(const AuditFinding& finding);

}  // namespace feedscope
