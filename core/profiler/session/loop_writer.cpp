#include "feedscope/session/loop_writer.h"

#include "feedscope/session/loop_tables.h"

namespace feedscope {
namespace {

void write_stall(const Database& database, const std::optional<Stall>& stall, FrameStore& frames) {
    database.execute("DELETE FROM stall");
    if (!stall) return;
    StallRow row{.stall = *stall, .frame = frames.id_of(stall->stack, database)};
    if (stall->sample)
        std::tie(row.sample, row.origin) = std::pair(stall->sample->sample, stall->sample->origin);
    insert(database, row);
}

}  // namespace

void write_loop_records(const Database& database, const LoopRecords& records, FrameStore& frames) {
    insert(database, records.metrics);
    insert(database, records.pauses);
    insert(database, records.transforms);
    insert(database, records.memory);
    insert(database, records.identities);
    insert(database, records.portraits);
    insert(database, records.values);
    insert(database, records.tokens);
    insert(database, records.replays);
    insert(database, records.generator_states);
    std::vector<StackSampleRow> samples;
    samples.reserve(records.stack_samples.size());
    for (const StackSample& each : records.stack_samples)
        samples.push_back(
            {each.step, each.sample, frames.id_of(each.stack, database), each.is_asleep, each.ms});
    insert(database, samples);
    if (records.stall) write_stall(database, *records.stall, frames);
    for (const Problem& problem : records.problems) {
        database.execute("UPDATE problems SET level = ?, detail = ? WHERE title = ? AND step IS ?",
                         name_of(problem.level), problem.detail, problem.title, problem.step);
        if (database.query<std::int64_t>("SELECT changes()") > 0) continue;
        insert(database, ProblemRow{problem, frames.id_of(problem.stack, database)});
        const auto number = database.query<std::int64_t>("SELECT last_insert_rowid()");
        for (const SampleOrigin& sample : problem.samples) insert(database, ProblemSampleRow{number, sample});
    }
    if (const auto& amended = records.amendment) {
        database.execute("UPDATE run SET name = ?, role = ?, steps_per_epoch = max(steps_per_epoch, ?)",
                         amended->name, amended->role, amended->steps_per_epoch);
    }
    for (const KeptBatch& batch : records.batches) {
        database.execute("DELETE FROM kept_fields WHERE step = ?", batch.step);
        insert(database, batch.rows);
        for (const TensorBlock& field : batch.fields)
            insert(database,
                   KeptFieldRow{batch.step, field.metadata().name.value_or(""), StoredBlock::of(field)});
    }
}

}  // namespace feedscope
