#pragma once
#include <filesystem>
#include <optional>
#include <vector>

#include "feedscope/audit/audit.h"
#include "feedscope/pages/guards/audit_panel.h"

namespace feedscope {

// Keeps the Guards page's audit up to date, of one session or of all the ranks of a job. One thread may use
// it at a time.
class AuditFollower {
public:
    // Reads on for a moment. Several ranks are audited afresh each time, so while `is_live` that is done only
    // now and then, and the last result stands meanwhile. Throws SessionError.
    void look(const std::vector<std::filesystem::path>& files, bool is_live);
    // Whether another look will know more.
    bool is_behind() const { return auditor_ && !auditor_->progress().empty(); }
    const Audit& audit() const { return shown_; }
    AuditPanel panel(const Selection& selection, bool is_brief) const;

private:
    std::vector<std::filesystem::path> files_;
    std::optional<Auditor> auditor_;
    bool began_live_ = false;
    Nanoseconds work_ = 0;
    Nanoseconds renew_at_ = 0;
    Audit shown_;
    bool is_whole_ = false;  // of shown_
};

}  // namespace feedscope
