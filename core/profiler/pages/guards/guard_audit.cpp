#include "feedscope/pages/guards/guard_audit.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"

namespace feedscope {

void AuditFollower::look(const std::vector<std::filesystem::path>& files, bool is_live) {
    constexpr Nanoseconds kShortestRest = 2'000'000'000;
    constexpr int kRestOverWork = 20;
    const bool is_job = files.size() > 1;
    const Nanoseconds start = now();
    if (files != files_ || (is_job && began_live_ && !is_behind() && (!is_live || start >= renew_at_))) {
        files_ = files;
        auditor_.emplace(files);
        began_live_ = is_live;
        work_ = 0;
    } else if (is_job && !is_behind()) {
        return;
    }
    try {
        if (!auditor_) return;
        const Audit& audit = auditor_->look();
        if (!is_job || !is_whole_ || !is_behind()) {
            shown_ = {.result = audit.result, .text = audit.text, .findings = audit.findings};
            is_whole_ = !is_behind();
        }
    } catch (const SessionError& error) {
        if (!is_job) throw;
        auditor_.reset();
        shown_ = {.text = fmt::format("The ranks cannot be audited together: {}.", error.what())};
    }
    work_ += now() - start;
    renew_at_ = now() + std::max(kShortestRest, kRestOverWork * work_);
}

AuditPanel AuditFollower::panel(const Selection& selection, bool is_brief) const {
    const std::string progress = is_whole_ || !auditor_ ? "" : auditor_->progress();
    if (files_.size() < 2) return audit_panel(shown_, progress, selection, is_brief);

    // A pick may be another rank's, but the ranks take their steps together.
    Audit audit = shown_;
    for (AuditFinding& finding : audit.findings) {
        if (finding.where && finding.where->steps) finding.where = Selection{finding.where->steps};
    }
    AuditPanel panel = audit_panel(audit, progress, selection, is_brief);
    if (progress.empty())
        panel.findings.heading.caption = fmt::format("in the keys of {} ranks", files_.size());
    return panel;
}

}  // namespace feedscope
