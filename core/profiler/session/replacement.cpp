#include "feedscope/session/replacement.h"

#include "feedscope/session/database.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

void set_replacement(const std::filesystem::path& session, const Replacement& replacement) {
    Database(session, Database::Access::Write)
        .execute("INSERT INTO replacement VALUES (?, ?, ?, ?, ?, ?, ?)", replacement.obstacle,
                 replacement.why_no_pipeline, replacement.data, replacement.settings, replacement.uncached_ms,
                 replacement.cached_ms, replacement.cached_share);
}

std::optional<Replacement> SessionReader::replacement() const {
    Statement statement(*database_,
                        "SELECT obstacle, why_no_pipeline, data, settings, uncached_ms, cached_ms, "
                        "cached_share FROM replacement");
    if (!statement.next_row()) return std::nullopt;
    Replacement found;
    for (std::string* text : {&found.obstacle, &found.why_no_pipeline, &found.data, &found.settings})
        statement.read(*text);
    for (double* number : {&found.uncached_ms, &found.cached_ms, &found.cached_share})
        statement.read(*number);
    return found;
}

}  // namespace feedscope
