#pragma once
#include "feedscope/chart/listing.h"
#include "feedscope/pages/sessions/session_catalog.h"

namespace feedscope {

// How far off the predictions of past trials were.
struct PastPredictions {
    Listing listing;
    std::vector<std::filesystem::path> sessions;  // one for each row
};

// The row of the `open` session is strong. `now` is Unix time.
PastPredictions past_predictions(const std::vector<SessionEntry>& entries, const std::filesystem::path& open,
                                 double now);

}  // namespace feedscope
