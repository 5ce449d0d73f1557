#include "feedscope/pages/guards/audit_panel.h"

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Level = AuditFinding::Level;

std::string place_of(const Selection& where) {
    if (where.step()) return "step " + format_count(*where.step());
    return where.pick ? where.pick->to_string() : where.to_string();
}

ListingRow row_of(const AuditFinding& finding, bool is_brief) {
    const Cell level = level_cell(finding);
    ListingRow row{.cells = {{.text = finding.title, .key = level.key}}};
    if (!is_brief) {
        row.cells = {level,
                     {.text = finding.title, .note = finding.detail},
                     {finding.where ? place_of(*finding.where) : "", Ink::Accent}};
    }
    if (finding.where) row.link = Link{*finding.where};
    return row;
}

}  // namespace

Cell level_cell(const AuditFinding& finding) {
    const std::string name(name_of(finding.level));
    if (finding.level == Level::Fault) return {name, Ink::Violation, Ink::Violation};
    if (finding.level == Level::Warning) return {name, Ink::Text, Ink::Wait};
    return {name, Ink::Secondary};
}

AuditPanel audit_panel(const Audit& audit, const std::string& progress, const Selection& selection,
                       bool is_brief) {
    if (audit.findings.empty()) return {{{"Audit"}}, audit.text};
    AuditPanel panel{{{audit.text, is_brief ? "" : "in the keys that were really delivered"}}};
    if (!progress.empty()) panel.findings.heading = {"Audit", progress};
    panel.findings.columns = {{}};
    if (!is_brief) panel.findings.columns = {{"Result", 104}, {"Finding"}, {"Where", 112, true}};
    const AuditFinding* explained = nullptr;
    for (const AuditFinding& finding : audit.findings) {
        if (is_brief && finding.level < Level::Warning) continue;
        panel.findings.rows.push_back(row_of(finding, is_brief));
        if (!finding.advice.empty() && (explained == nullptr || finding.where == selection))
            explained = &finding;
    }
    if (explained != nullptr)
        panel.explanation = (is_brief ? explained->detail + " " : "") + explained->advice;
    return panel;
}

}  // namespace feedscope
