// The part of SessionReader for a watched loader's records that never quote the data.
#include "feedscope/session/loop_tables.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/stack_tables.h"

namespace feedscope {

std::vector<FrameNode> SessionReader::frames() const {
    return select<FrameNode>(*database_, "WHERE caller < id ORDER BY id");
}

std::vector<FrameTime> SessionReader::frame_times(std::int64_t first, std::int64_t end,
                                                  std::optional<std::int64_t> sample) const {
    Statement statement(
        *database_,
        "SELECT frame, total(ms * (NOT asleep)), total(ms * asleep) FROM stack_samples WHERE step >= ?1 "
        "AND step < ?2 AND (?3 IS NULL OR sample = ?3) AND ms BETWEEN 0 AND 1e12 GROUP BY frame");
    statement.bind(first);
    statement.bind(end);
    statement.bind(sample);
    std::vector<FrameTime> times;
    while (statement.next_row()) {
        FrameTime& time = times.emplace_back();
        statement.read(time.frame);
        statement.read(time.running_ms);
        statement.read(time.asleep_ms);
    }
    return times;
}

std::int64_t SessionReader::stack_sample_count(std::int64_t first, std::int64_t end,
                                               std::optional<std::int64_t> sample) const {
    return database_->query<std::int64_t>(
        "SELECT count(*) FROM stack_samples WHERE step >= ?1 AND step < ?2 AND (?3 IS NULL OR sample = ?3)",
        first, end, sample);
}

std::optional<std::int64_t> SessionReader::step_of_stack_sample(std::int64_t end, std::int64_t later) const {
    return database_->query<std::optional<std::int64_t>>(
        "SELECT step FROM stack_samples WHERE step < ? ORDER BY step DESC LIMIT 1 OFFSET ?", end, later);
}

Stack SessionReader::stack(std::int64_t innermost_frame) const {
    return stored_stack(*database_, innermost_frame);
}

std::vector<std::int64_t> SessionReader::viewed_steps() const {
    Statement statement(*database_, "SELECT DISTINCT step FROM views ORDER BY step");
    std::vector<std::int64_t> steps;
    while (statement.next_row()) statement.read(steps.emplace_back());
    return steps;
}

std::vector<std::int64_t> SessionReader::portrayed_steps(bool strips) const {
    Statement statement(*database_, "SELECT DISTINCT step FROM portraits WHERE stage >= ? ORDER BY step");
    statement.bind(strips);
    std::vector<std::int64_t> steps;
    while (statement.next_row()) statement.read(steps.emplace_back());
    return steps;
}

std::vector<TokenCounts> SessionReader::token_counts() const {
    return select<TokenCounts>(*database_, "ORDER BY epoch");
}

std::string SessionReader::replay_recipe(std::int64_t step) const {
    return database_->query<std::string>("SELECT recipe FROM replays WHERE step = ?", step);
}

std::string SessionReader::generator_state(std::int64_t id) const {
    return database_->query<std::string>("SELECT state FROM generator_states WHERE id = ?", id);
}

std::string SessionReader::why_no_replay() const {
    const RunInfo run = info();
    if (!run.is_watched()) return "its loader is Feedscope's own, whose views are made again from their keys";
    if (!run.watched.is_dataloader) return "its batches come from no DataLoader";
    if (!run.watched.has_indices)
        return "its samples have no indices, as in an IterableDataset, so a batch depends on all that came "
               "before";
    if (step_count() > 0 && database_->query<std::int64_t>("SELECT EXISTS (SELECT * FROM replays)") == 0)
        return "the states of its generators were not recorded";
    return {};
}

}  // namespace feedscope
