#include "feedscope/output/dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/stack_file.h"
#include "feedscope/base/text.h"
#include "feedscope/block/npy_writer.h"
#include "feedscope/device/array_copies.h"
#include "feedscope/prefetch/array_loader.h"
#include "feedscope/source/files/own_files.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// A .npy file with room for `most_rows`, of which skipped samples leave some unused.
class NpyStack {
public:
    NpyStack(const fs::path& file, ArrayType row, std::int64_t most_rows)
        : row_(std::move(row)),
          stack_(StackFile::in_file(file, std::ssize(npy_header(type_of_rows(0))),
                                    type_of_rows(most_rows).bytes())) {}

    void append(const void* rows, std::int64_t count) {
        stack_.append(std::span(static_cast<const std::byte*>(rows), count * row_.bytes()));
        rows_ += count;
    }
    void finish() { std::move(stack_).finish(npy_header(type_of_rows(rows_))); }

private:
    ArrayType type_of_rows(std::int64_t rows) const { return {row_.dtype, row_.shape.stacked(rows)}; }

    ArrayType row_;
    StackFile stack_;
    std::int64_t rows_ = 0;
};

class DumpFiles {
public:
    DumpFiles(const DumpRequest& request, const Recipe& recipe, std::int64_t most_rows)
        : recipe_(recipe),
          folder_(request.folder),
          rules_{request.rules.force, request.rules.inputs, data_files_of(request.pipeline.source)},
          keys_(add("keys.npy"), {Dtype::Int64, {2}}, most_rows) {
        for (const Recipe::Output& output : recipe.outputs())
            fields_.emplace_back(add(output.name + ".npy"), recipe.delivered(fields_.size()), most_rows);
        origins_.open(add("origins.txt"));
    }

    void append(const ArrayBatch& batch, Device& device) {
        for (std::size_t field = 0; field < fields_.size(); ++field) {
            if (!batch.keys.empty() && recipe_.outputs()[field].varies)
                recipe_.check_stacks(batch.keys[0].sample, recipe_.outputs()[field],
                                     batch.fields[field].row(0).type.shape);
            fields_[field].append(read_on_host(batch.fields[field], device).memory.get(),
                                  std::ssize(batch.keys));
        }
        std::vector<std::int64_t> keys;
        for (const PickKey& key : batch.keys) {
            keys.insert(keys.end(), {key.sample, key.repeat});
            // A line break in a file's name must not shift the lines after it.
            std::string origin = without_url_secrets(recipe_.reader().origin(key.sample));
            std::replace_if(
                origin.begin(), origin.end(), [](char c) { return c == '\n' || c == '\r'; }, '?');
            origins_ << origin << '\n';
        }
        keys_.append(keys.data(), std::ssize(batch.keys));
    }

    std::vector<std::string> publish() {
        for (NpyStack& field : fields_) field.finish();
        keys_.finish();
        origins_.close();
        if (!origins_)
            throw FileError(
                fmt::format("cannot write origins.txt in {}: {}", folder_.string(), system_reason()));
        for (OutputFile& file : files_) file.publish();
        return names_;
    }

private:
    fs::path add(const std::string& name) {
        return files_.emplace_back(folder_ / names_.emplace_back(name), rules_, Readers::Owner).draft();
    }

    const Recipe& recipe_;
    fs::path folder_;
    OutputRules rules_;
    std::vector<std::string> names_;
    std::deque<OutputFile> files_;
    NpyStack keys_;
    std::vector<NpyStack> fields_;
    std::ofstream origins_;
};

std::int64_t rows_asked_for(const DumpRequest& request, const Schedule& schedule) {
    constexpr std::int64_t kNoEnd = std::numeric_limits<std::int64_t>::max();
    // steps() would wait for all remote shards.
    const std::int64_t most = std::min(request.steps.value_or(kNoEnd), kNoEnd - request.first_step);
    const bool has_all = request.steps && schedule.has_step(request.first_step + most - 1);
    const std::int64_t steps = has_all ? most : schedule.steps() - request.first_step;
    if (steps <= 0) return 0;
    return (steps - 1) * schedule.batch_size() + schedule.rows_in(request.first_step + steps - 1);
}

}  // namespace

DumpOutcome dump(const DumpRequest& request, const RunControl& control) {
    LoaderParts parts = LoaderParts::of(request.pipeline);
    parts.end_epoch = request.epoch + 1;
    parts.give_up = [&] { return control.stopped(); };
    ArrayLoader loader(parts);
    ArrayLoader::Epoch batches = loader.epoch(request.epoch, request.first_step);
    DumpFiles files(request, loader.recipe(), rows_asked_for(request, loader.schedule()));
    DumpOutcome outcome{.left_over = loader.schedule().count_so_far().left_over,
                        .warnings = loader.warnings()};
    const auto warn_of = [&](const Findings& findings) {
        outcome.warnings.insert(outcome.warnings.end(), findings.warnings.begin(), findings.warnings.end());
        for (const Violation& violation : findings.violations)
            outcome.warnings.push_back(violation.sentence());
    };
    std::map<std::int64_t, SkippedSample> skipped;
    for (; outcome.steps != request.steps && !control.stopped(); ++outcome.steps) {
        const std::optional<ArrayBatch> batch = batches.next();
        if (!batch) break;
        files.append(*batch, loader.device());
        const BatchTrace& trace = batch->trace;
        for (const PickTrace& pick : trace.picks) ++outcome.served[pick.served];
        for (const SkippedSample& sample : trace.skipped) skipped.emplace(sample.sample, sample);
        warn_of(trace);
    }
    Findings last = loader.take_last_findings();
    for (Violation& violation : last.violations)
        violation.step = loader.schedule().number_of(request.epoch, request.first_step + outcome.steps);
    warn_of(last);
    for (const auto& [number, sample] : skipped) outcome.skipped.push_back(sample);
    if (control.stopped()) return outcome;

    outcome.files = files.publish();
    for (const fs::path& file : fs::directory_iterator(request.folder)) {
        if (file.extension() == ".npy" &&
            std::count(outcome.files.begin(), outcome.files.end(), file.filename().string()) == 0) {
            outcome.warnings.push_back(file.string() + " was already there, and is not part of this dump");
        }
    }
    return outcome;
}

}  // namespace feedscope
