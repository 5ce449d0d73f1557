#include "feedscope/report/audit_report.h"

#include <fmt/format.h>

#include "feedscope/audit/audit_watched.h"
#include "feedscope/base/units.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/ranks_report.h"

namespace feedscope {
namespace {

std::string epoch_table(const std::vector<EpochAudit>& epochs, bool has_indices) {
    constexpr std::size_t kRowsAtEachEnd = 10;
    constexpr std::string_view kRow = "{:>5} {:>11} {:>11} {:>9} {:>9} {:>9} {:>12} {:>16}\n";
    std::string table = fmt::format(kRow, "Epoch", "Delivered", "Excused", "Missing", "Repeated", "Overlap",
                                    "Same order", "Identical views");
    for (std::size_t row = 0; row < epochs.size(); ++row) {
        if (row == kRowsAtEachEnd && epochs.size() > 2 * kRowsAtEachEnd + 1) {
            row = epochs.size() - kRowsAtEachEnd;
            table += fmt::format("  and {} more; --json lists them all\n", row - kRowsAtEachEnd);
        }
        const EpochAudit& epoch = epochs[row];
        table += fmt::format(
            kRow, epoch.epoch, format_count(epoch.delivered), format_count(epoch.excused.on_purpose()),
            has_indices ? format_count(epoch.missing) : "?", format_count(epoch.repeated()),
            has_indices ? format_count(epoch.overlap) : "?",
            epoch.same_order ? fmt::format("as {}", epoch.same_order->epoch) : "-",
            epoch.views_compared > 0 ? fmt::format("{} of {}", epoch.identical_views, epoch.views_compared)
                                     : "-");
    }
    return table;
}

Json examples_json(const Audit& audit, const std::vector<AuditedPick>& picks) {
    Json examples = Json::array();
    for (const AuditedPick& pick : picks) {
        examples.push_back({{"key", pick.key.to_string()},
                            {"rank", audit.sessions[pick.session].info.rank},
                            {"step", pick.step}});
    }
    return examples;
}

Json epoch_json(const Audit& audit, const EpochAudit& epoch) {
    Json absent = Json::array();
    for (const PickKey& key : epoch.absent_examples) absent.push_back(key.to_string());
    Json overlaps = Json::array();
    for (const auto& [sessions, picks] : epoch.overlap_by_sessions) {
        overlaps.push_back(
            {{"ranks", {audit.sessions[sessions.first].info.rank, audit.sessions[sessions.second].info.rank}},
             {"picks", picks}});
    }
    return {{"epoch", epoch.epoch},
            {"whole", epoch.is_whole},
            {"delivered", epoch.delivered},
            {"missing", epoch.missing},
            {"repeated", epoch.repeated()},
            {"overlap", epoch.overlap},
            {"padding", epoch.padding},
            {"drawn_again", epoch.drawn_again},
            {"same_order", epoch.same_order.has_value()},
            {"same_order_as", epoch.same_order ? Json(epoch.same_order->epoch) : Json()},
            {"views_compared", epoch.views_compared},
            {"identical_views", epoch.identical_views},
            {"left_over", epoch.excused.left_over},
            {"skipped", epoch.excused.skipped},
            {"other_ranks", epoch.excused.other_ranks},
            {"not_reached", epoch.excused.not_reached},
            {"not_sampled", epoch.excused.not_sampled},
            {"unrecorded", epoch.excused.unrecorded},
            {"overlaps", overlaps},
            {"absent_examples", absent},
            {"repeat_examples", examples_json(audit, epoch.repeat_examples)},
            {"overlap_examples", examples_json(audit, epoch.overlap_examples)},
            {"padding_examples", examples_json(audit, epoch.padding_examples)}};
}

}  // namespace

std::string audit_text(const Audit& audit, const std::optional<RankComparison>& job) {
    std::string text;
    for (const auto& [file, info, state] : audit.sessions) {
        text += fmt::format(
            "{}: {}{}\n", file.string(), name_of(state.status),
            info.world_size > 1 ? fmt::format(", rank {} of {}", info.rank, info.world_size) : "");
    }
    if (job) text += job->text + '\n';
    text += fmt::format("\n{}.\n\n", audit.text);
    std::vector<std::string_view> advice;
    for (const AuditFinding& finding : audit.findings) {
        text +=
            fmt::format("{:<8} {}\n{:<8} {}\n", name_of(finding.level), finding.title, "", finding.detail);
        if (!finding.advice.empty() && std::ranges::find(advice, finding.advice) == advice.end())
            advice.emplace_back(finding.advice);
    }
    if (!advice.empty()) text += fmt::format("\nWhat to do:\n  {}\n", fmt::join(advice, "\n  "));
    if (!audit.is_one_job) text += fmt::format("\nThe epochs of {}:", audit.sessions[0].file.string());
    return text + '\n' + epoch_table(audit.epochs, !lacks_indices(audit.sessions[0].info));
}

std::string audit_json(const Audit& audit, const std::optional<RankComparison>& job) {
    Json sessions = Json::array();
    for (const auto& [file, info, state] : audit.sessions) {
        sessions.push_back({{"session", file.string()},
                            {"status", name_of(state.status)},
                            {"rank", info.rank},
                            {"world_size", info.world_size}});
    }
    Json findings = Json::array();
    for (const AuditFinding& finding : audit.findings) {
        findings.push_back({{"check", finding.check},
                            {"level", name_of(finding.level)},
                            {"title", finding.title},
                            {"detail", finding.detail},
                            {"advice", or_null(finding.advice)}});
    }
    Json epochs = Json::array();
    for (const EpochAudit& epoch : audit.epochs) epochs.push_back(epoch_json(audit, epoch));
    Json json{{"result", name_of(audit.result)},
              {"text", audit.text},
              {"has_indices", !lacks_indices(audit.sessions[0].info)},
              {"sessions", sessions},
              {"findings", findings},
              {"epochs", epochs}};
    add_ranks(json, job);
    return json_text(json);
}

}  // namespace feedscope
