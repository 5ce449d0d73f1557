#pragma once
#include <filesystem>
#include <string>

#include "feedscope/trace/loop_records.h"

// What a user may do to a session. Each throws SessionError, also while its run is going.
namespace feedscope {

// The name in the session; the file keeps its own.
void rename_session(const std::filesystem::path& file, const std::string& name);
void set_session_notes(const std::filesystem::path& file, const std::string& notes);

// For a script's failure that is heard of only after its session has ended.
void set_session_ending(const std::filesystem::path& file, RunStatus status, const std::string& message);

// Replayed batches and their portraits. The run may still be going, unless it is on a network file system.
void add_to_session(const std::filesystem::path& file, const LoopRecords& records);

// With its logs. A damaged session can be deleted too.
void delete_session(const std::filesystem::path& file);

// False also for a file that does not open as a session.
bool is_being_written(const std::filesystem::path& file);

}  // namespace feedscope
