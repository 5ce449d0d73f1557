#pragma once
#include <span>

#include "feedscope/audit/audit_record.h"

// How the sessions of an audit fit together, by their settings.
namespace feedscope {

// Throws SessionError if two are of one run, or are not of the same picks.
void check_one_job(std::span<const AuditedSession> sessions);

// Which settings keep them from sharing an epoch out, and what to do. Empty if none is known to.
std::string rank_mistake(std::span<const AuditedSession> sessions);

// "rank 1", with its file's name if another session has that number too.
std::string rank_name(std::span<const AuditedSession> sessions, std::size_t session);

// The size of the job; the smallest, if they disagree.
std::int64_t ranks_in_job(std::span<const AuditedSession> sessions);

}  // namespace feedscope
