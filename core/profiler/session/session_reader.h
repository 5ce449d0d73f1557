#pragma once
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "feedscope/session/replacement.h"
#include "feedscope/trace/loop_records.h"
#include "feedscope/trace/picture_records.h"
#include "feedscope/trace/prediction.h"
#include "feedscope/trace/records.h"

namespace feedscope {

class Database;

// One consistent look at a session, finished or still being written. Keep it only for the queries at
// hand: while it lives, the writer can neither shorten its log nor end as one file.
// It never changes the session. Every call may throw SessionError, naming the file.
class SessionReader {
public:
    // While one that is on lives, this thread's readers give no name, value or pixel from the data: a sample
    // is "sample 17", and a message that may quote the data says that it is left out.
    class Withholding {
    public:
        explicit Withholding(bool is_on);
        Withholding(const Withholding&) = delete;
        Withholding& operator=(const Withholding&) = delete;
        ~Withholding();

    private:
        bool was_on_;
    };

    explicit SessionReader(const std::filesystem::path& file);
    ~SessionReader();

    static bool is_session(const std::filesystem::path& file);

    RunInfo info() const;
    // Empty unless the run is a trial.
    std::optional<PredictionRecord> prediction() const;
    // Reports Interrupted for a run whose writer has died.
    RunState state() const;
    std::int64_t size_bytes() const;

    // Without their `costs`.
    std::vector<EpochRecord> epochs() const;
    // Summed over the epochs from `first` up to but not including `end`.
    PerTask<Cost> costs(std::int64_t first, std::int64_t end) const;
    // Whether the source is remote, as far as any step has shown.
    bool has_traffic() const;
    // In order, of the steps from `first` up to but not including `end` that had any.
    std::vector<StepTraffic> traffic(std::int64_t first, std::int64_t end) const;
    // Empty unless Feedscope's loader decoded pictures.
    PictureRecords pictures() const;
    // In order, from step `first`; at most `limit`, or all for a negative one.
    std::vector<StepRecord> steps(std::int64_t first = 0, std::int64_t limit = -1) const;
    std::optional<StepRecord> step(std::int64_t number) const;
    // One past the last step's number.
    std::int64_t step_count() const;
    // As steps(), without holding them all in memory.
    void for_each_step(std::int64_t first, const std::function<void(const StepRecord&)>& visit) const;
    // At most `limit` of those that waited at least so long, the longest first.
    std::vector<StepRecord> longest_waits(double least_ms, std::int64_t limit) const;
    // Of the steps that have a loss: how many have one that is not finite, and how many there are.
    std::pair<std::int64_t, std::int64_t> non_finite_losses() const;
    // Both are empty for a step that was not recorded. Spans count from the start of the run.
    std::vector<PickTrace> picks(std::int64_t step) const;
    std::vector<Span> spans(std::int64_t step) const;
    // The same for the steps from `first` up to but not including `end`, in order.
    template <class Item>
    using DetailVisitor = std::function<void(std::int64_t step, const std::vector<Item>&)>;
    void for_each_picks(std::int64_t first, std::int64_t end, const DetailVisitor<PickTrace>& visit) const;
    void for_each_spans(std::int64_t first, std::int64_t end, const DetailVisitor<Span>& visit) const;
    void for_each_moves(std::int64_t first, std::int64_t end, const DetailVisitor<Move>& visit) const;
    // Empty unless the sample was among a step's slowest reads, thumbnailed, skipped or in a violation.
    std::string origin(std::int64_t sample) const;

    // In order of time, from row `first` on.
    std::vector<OccupancyRecord> occupancy(std::int64_t first = 0) const;
    std::optional<OccupancyRecord> latest_occupancy() const;
    PerTier<std::int64_t> peak_bytes() const;
    std::int64_t peak_pinned_bytes() const;

    // The rows thumbnailed at the latest step that has any.
    std::vector<ViewRecord> latest_views() const;
    std::optional<ViewRecord> view(const PickKey& key) const;
    // Of every step that has any, in order.
    std::vector<ViewRecord> views() const;
    std::vector<ViewRecord> views_at(std::int64_t step) const;
    std::vector<std::int64_t> viewed_steps() const;
    // In order of delivery.
    std::vector<ChecksumRecord> checksums() const;

    // In order, from number `first` on, without `evidence`.
    std::vector<Violation> violations(std::int64_t first = 0) const;
    // Empty if none was stored. Throws SessionError if it no longer matches its content id.
    std::optional<TensorBlock> evidence(std::int64_t violation_number) const;
    PerGuard<std::int64_t> guard_checks() const;
    std::vector<Decision> decisions() const;
    std::vector<SkippedSample> skipped() const;
    std::vector<std::string> warnings() const;

    // These are empty unless the loop was the user's own. Each is in the order of recording, from row
    // `first`.
    std::vector<MetricRecord> metrics(std::int64_t first = 0) const;
    std::vector<PauseRecord> pauses(std::int64_t first = 0) const;
    std::vector<ProcessMemoryRecord> process_memory(std::int64_t first = 0) const;
    // By position.
    std::vector<TransformRecord> transforms(std::int64_t epoch) const;
    std::vector<Problem> problems() const;
    // In order of delivery, of the samples whose number is below `end`.
    std::vector<SampleIdentity> identities(std::int64_t end = INT64_MAX) const;
    std::vector<std::int64_t> kept_steps() const;
    // Empty if that step's was not kept. Throws SessionError if it no longer matches its content ids.
    std::optional<KeptBatch> kept_batch(std::int64_t step) const;

    // These are empty unless a loader was watched.
    // By id.
    std::vector<FrameNode> frames() const;
    // Of the steps from `first` up to but not including `end`, and of that sample alone if one is given.
    std::vector<FrameTime> frame_times(std::int64_t first, std::int64_t end,
                                       std::optional<std::int64_t> sample = {}) const;
    // How many stack samples frame_times() adds up.
    std::int64_t stack_sample_count(std::int64_t first, std::int64_t end,
                                    std::optional<std::int64_t> sample = {}) const;
    // The step of the stack sample that has `later` others between it and step `end`, if there are so many.
    std::optional<std::int64_t> step_of_stack_sample(std::int64_t end, std::int64_t later) const;
    Stack stack(std::int64_t innermost_frame) const;
    std::optional<Stall> stall() const;
    // By row, and then by stage.
    std::vector<Portrait> portraits(std::int64_t step) const;
    // The sample as it was delivered, at this step or else at the latest.
    std::optional<Portrait> portrait(std::int64_t sample, std::optional<std::int64_t> step) const;
    // The steps that have any; with `strips`, any of a stage.
    std::vector<std::int64_t> portrayed_steps(bool strips = false) const;
    // In order of steps, and within those of the fields.
    std::vector<FieldValues> field_values() const;
    std::vector<TokenCounts> token_counts() const;
    // Each is empty where there is none.
    std::string replay_recipe(std::int64_t step) const;
    std::string generator_state(std::int64_t id) const;
    // Why no step can be replayed, such as "its dataset is a stream"; empty if they can.
    std::string why_no_replay() const;
    std::optional<Replacement> replacement() const;

private:
    std::unique_ptr<Database> database_;
};

}  // namespace feedscope
