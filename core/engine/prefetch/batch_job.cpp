#include "feedscope/prefetch/batch_job.h"

#include "feedscope/base/error.h"

namespace feedscope {

void BatchJob::settle_failures(const Recipe& recipe) {
    for (std::size_t row = 0; row < rows.size() && !failure; ++row) {
        if (!rows[row].failure) continue;
        try {
            std::rethrow_exception(rows[row].failure);
        } catch (const DataError& error) {
            if (recipe.on_error() == OnError::Stop) failure = rows[row].failure;
            trace.skipped.push_back(
                {keys[row].sample, recipe.reader().origin(keys[row].sample), error.reason()});
        } catch (...) {
            failure = rows[row].failure;
        }
    }
}

void BatchJob::forget_skipped_rows() {
    if (trace.skipped.empty()) return;
    std::size_t kept = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        if (rows[row].failure) continue;
        keys[kept] = keys[row];
        trace.picks[kept++] = trace.picks[row];
    }
    keys.resize(kept);
    trace.picks.resize(kept);
}

}  // namespace feedscope
