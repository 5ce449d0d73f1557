#pragma once
#include "feedscope/audit/audit_identity.h"
#include "feedscope/audit/audit_tally.h"

// Checks the keys that runs really delivered. docs/guards.md describes the findings.
namespace feedscope {

// Of the ranks of one job as they stand now, or of a script's several loaders or runs. Throws SessionError,
// also if the sessions do not belong together.
Audit audit_sessions(const std::vector<std::filesystem::path>& files);

// Of one job, a little at each look. One thread may use it at a time.
class Auditor {
public:
    explicit Auditor(const std::vector<std::filesystem::path>& files);

    // Reads on for a moment. Once it has caught up, the next look takes in what a single session has gained;
    // several are audited as they stood at the first. Throws SessionError.
    const Audit& look();
    // Empty once it has caught up.
    std::string progress() const;

private:
    void survey();
    // Returns its epochs.
    std::vector<EpochRecord> survey(std::size_t session, const SessionReader& reader);
    std::string why_impossible() const;
    void read_for_a_moment();
    // Whether it got to `end`.
    bool read_steps(std::size_t session, const SessionReader& reader, std::int64_t end);
    void judge();
    // Returns the finding on the ranks, if their identities say more than their indices.
    std::optional<AuditFinding> apply_identities();

    Audit audit_;
    std::optional<PickTally> tally_;
    std::string damage_;
    std::map<std::int64_t, std::vector<EpochPart>> unread_;  // by epoch, then by session
    std::optional<std::int64_t> epoch_in_hand_;
    std::vector<std::int64_t> next_steps_;
    std::vector<std::int64_t> violations_read_;
    std::int64_t steps_ = 0;
    std::set<std::int64_t> skipped_;
    std::vector<ChecksumRecord> views_;
    std::optional<UnusedSamples> unused_;
    std::map<std::int64_t, Opening> openings_;  // of the first session, if it has no indices
};

}  // namespace feedscope
