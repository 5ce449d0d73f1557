#pragma once
#include "feedscope/audit/audit_record.h"
#include "feedscope/session/session_reader.h"

// The checks of watched loaders that indices cannot make. All may throw SessionError.
namespace feedscope {

// What stands for an epoch's order: its first samples' indices or identities. Empty if they say too little.
using Opening = std::vector<std::uint64_t>;
std::map<std::int64_t, Opening> openings_of(const SessionReader& session);

// Ranks are compared in one epoch, since the next deals the samples out anew.
Sharing sharing_of(const AuditedSession& first, const AuditedSession& second, bool is_of_ranks);
// "by their files"
std::string basis_of(const Sharing& sharing, const RunInfo& info);

// How the ranks' samples compare. It is empty where their indices say it all.
struct RankIdentities {
    AuditFinding finding;
    std::int64_t overlap = 0;  // in the epoch that was compared
};
std::optional<RankIdentities> compare_identities(std::span<const AuditedSession> ranks);

}  // namespace feedscope
