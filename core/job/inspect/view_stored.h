#pragma once
#include <stop_token>

#include "feedscope/inspect/view_batch.h"

// The steps of a watched loader, which only its script can make again: each is shown from what is stored.
namespace feedscope {

// The selected step; of several, the first that is stored. For a sample alone, a step that delivered it.
// With nothing selected, a step that has strips. Empty if no step delivered the sample.
std::optional<std::int64_t> step_to_show(const SessionReader& session, const Selection& selection,
                                         const std::stop_token& stop);

// From the best that is stored: a kept batch with its portraits, portraits alone, or thumbnails. Each tile
// has a look. Throws SessionError.
BatchSheet stored_sheet(const std::filesystem::path& session, std::int64_t step, const std::string& field,
                        const std::stop_token& stop);

// Quick to take. It changes when a run or a replay adds to what is stored of the step, and when the session
// gets its first views or strips. Throws SessionError.
struct StoredStamp {
    StoredStamp() = default;
    StoredStamp(const std::filesystem::path& session, std::int64_t step);

    std::vector<bool> holdings;
    std::filesystem::file_time_type written;  // of a session that has ended

    bool operator==(const StoredStamp&) const = default;
};

}  // namespace feedscope
