#include <fmt/format.h>

#include "commands.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/audit/audit.h"
#include "feedscope/base/error.h"
#include "feedscope/report/audit_report.h"
#include "terminal.h"

namespace feedscope::cli {
namespace {

std::optional<RankComparison> job_of(const std::vector<std::filesystem::path>& sessions) {
    if (sessions.size() < 2) return std::nullopt;
    try {
        return compare_ranks(sessions);
    } catch (const SessionError&) {
        // Ranks that do not fit together are among the audit's findings.
        return std::nullopt;
    }
}

}  // namespace

ExitStatus audit_command(const Arguments& arguments) {
    const std::vector<std::filesystem::path> sessions = sessions_named(arguments.sessions);
    const Audit audit = audit_sessions(sessions);
    if (audit.result == Audit::Result::Impossible) throw SessionError("cannot audit. " + audit.text);
    const std::optional<RankComparison> job = audit.is_one_job ? job_of(sessions) : std::nullopt;
    print(arguments.json ? audit_json(audit, job) : audit_text(audit, job));
    if (const std::vector siblings = siblings_of(sessions[0]); sessions.size() == 1 && !siblings.empty())
        (arguments.json ? tell : print)(mention_of_siblings(siblings) + "\n");
    if (audit.result == Audit::Result::Faulty) return ExitStatus::Finding;
    return audit.result == Audit::Result::Incomplete ? ExitStatus::Failure : ExitStatus::Ok;
}

}  // namespace feedscope::cli
