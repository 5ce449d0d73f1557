#pragma once
#include "feedscope/audit/audit_record.h"

// Sessions of scripts that are not the ranks of one job: training and validation, or a run and its resume.
namespace feedscope {

// Each list is the ranks of one loader's run. Training comes first, and an earlier run before a later one.
// Throws SessionError.
std::vector<std::vector<std::filesystem::path>> runs_among(const std::vector<std::filesystem::path>& files);

// The audits of those runs as one, with what the first has in common with each other. Throws SessionError.
Audit audit_together(std::vector<Audit> runs);

}  // namespace feedscope
