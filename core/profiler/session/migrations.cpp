#include "feedscope/session/migrations.h"

#include <array>

#include "feedscope/session/schema.h"

namespace feedscope {
namespace {

bool is_missing(const Migration& added, const Database& database) {
    return database.query<std::int64_t>("PRAGMA main.user_version") < added.version;
}

}  // namespace

std::span<const Migration> session_migrations() {
    static constexpr std::array kMigrations{
        Migration{2, "run", "pinned_budget_bytes"},
        Migration{2, "run", "model_peak_bytes"},
        Migration{2, "run", "job_id"},
        Migration{2, "occupancy", "pinned_bytes"},
        Migration{2, "run", "role"},
        Migration{2, "run", "is_dataloader", "1"},
        Migration{2, "run", "named_by"},
        Migration{2, "run", "likely_samples"},
        Migration{2, "run", "download_bytes"},
        Migration{2, "steps", "forward_ms"},
        Migration{2, "steps", "backward_ms"},
        Migration{2, "steps", "optimizer_ms"},
        Migration{2, "kept_rows", "in_order", "1"},
        Migration{2, "identities"},
        Migration{2, "problems"},
        Migration{2, "problem_samples"},
        Migration{2, "views", "facts"},
        Migration{2, "kept_rows", "reason"},
        Migration{2, "kept_rows", "oddness"},
        Migration{2, "frames"},
        Migration{2, "stack_samples"},
        Migration{2, "stall"},
        Migration{2, "portraits"},
        Migration{2, "field_values"},
        Migration{2, "tokens"},
        Migration{2, "replays"},
        Migration{2, "generator_states"},
        Migration{2, "replacement"},
        Migration{2, "epoch_traffic"},
        Migration{2, "step_traffic"},
        Migration{2, "picture_sizes"},
        Migration{2, "picture_timings"},
    };
    return kMigrations;
}

void add_missing_tables(const Database& database, std::span<const Migration> migrations) {
    for (const Migration& added : migrations) {
        if (added.column.empty() && is_missing(added, database))
            database.execute("CREATE TEMP TABLE " + std::string(table_definition(added.table)));
    }
}

std::string column_sql(const Database& database, std::string_view table, std::string column,
                       std::span<const Migration> migrations) {
    for (const Migration& added : migrations) {
        if (added.table == table && added.column == column && is_missing(added, database))
            return std::string(added.before);
    }
    return column;
}

}  // namespace feedscope
