#pragma once
#include "feedscope/chart/listing.h"
#include "feedscope/pages/sessions/session_catalog.h"

namespace feedscope {

// How far off the predictions of past trials were.
struct PastPredictions {
    Listing listing;
    std::vector<std::filesystem::path> sessions;  // one for each row
};

// The row of the `open` session is strong. `now` is Unix time. A DataLoader's trials are predicted by another
// model than a pipeline's, so only those of the open session's kind are listed.
PastPredictions past_predictions(const std::vector<SessionEntry>& entries, const std::filesystem::path& open,
                                 double now, bool is_open_watched = false);

}  // namespace feedscope
