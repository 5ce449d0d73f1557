#pragma once
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/inspect/batch_plan.h"
#include "feedscope/inspect/row_look.h"
#include "feedscope/inspect/run_data.h"
#include "feedscope/inspect/view_mix.h"
#include "feedscope/inspect/view_transforms.h"

// Views that are recomputed from their keys, and how they compare with what a run recorded.
namespace feedscope {

// What views are made from.
struct ViewSetup {
    std::shared_ptr<const RunData> data;  // null for a program's own dataset
    std::vector<StepSettings> transforms;
    std::uint64_t seed = 0;
    std::int64_t repeats = 1;
    std::string field;              // the main one, if there is none of this name
    std::filesystem::path session;  // empty unless there is one of this data
    std::string edits;              // as edits_between() gives them

    OutputDtype output_dtype = OutputDtype::Auto;
    std::optional<BatchPlan> plan;  // for a mix, where the session does not have a key's batch

    bool operator==(const ViewSetup&) const = default;
};

bool same_samples(SourceSettings one, const SourceSettings& other);

// What would give a key other pixels than the run's: "the transforms and the seed". Empty if nothing would.
std::string edits_between(const Pipeline& recorded, const Pipeline& edited);

struct OpenedData {
    std::shared_ptr<const SampleReader> reader;  // null if `why_not`
    std::string why_not;
    std::size_t field = 0;
    std::optional<std::size_t> mask;  // the field to draw over it
    std::vector<std::string> fields;  // what can be shown, "image + mask" included
    std::string shown;

    // The same sight under the mask that `transforms` give this key. There is a `mask`.
    Sight masked(const Sight& sight, std::span<const StepSettings> transforms, const PickKey& key,
                 const SampleBuffer& sample) const;
};

OpenedData open_data(const ViewSetup& setup);

// How far what is shown can be trusted.
struct ViewNotice {
    Ink ink = Ink::Secondary;
    std::string text;
    std::optional<std::int64_t> step_with_thumbnails;  // to offer, where there is nothing to show
};

struct ViewTile {
    // Verified and Differs are by the recorded checksum; Doubtful by what else is known of the data.
    // Transformed lacks the program's own transform, so its checksum says nothing.
    enum class Match { Unknown, Verified, Doubtful, Differs, Transformed };

    static constexpr double kOdd = 8;

    PickKey key;
    std::optional<Delivery> delivery;
    std::string origin;  // relative to the data's folder
    std::string label;
    std::string mixing;                  // what a mix did to it, in words
    std::shared_ptr<const Sight> sight;  // null until it is recomputed, or if it cannot be
    std::string why_empty;
    std::uint32_t checksum = 0;  // of what was recomputed
    RawBox box;                  // the part of the raw picture that it shows
    std::optional<ViewRecord> record;
    std::string doubt;  // why the data may not be what the run read
    Match match = Match::Unknown;
    std::string bad_fields;  // of a kept row: those that hold NaN or Inf
    std::optional<std::size_t> kept_row;
    double oddness = 0;  // as in KeptRow

    // Of a survey: what it is sorted by, and all its measures in words.
    std::string figure;
    std::string measures;

    // Of a watched loader's row. The look is drawn over the sight, or in place of it.
    std::shared_ptr<const RowLook> look;
    std::vector<std::shared_ptr<const RowLook>> strip;  // what went in, and each transform's result
    bool has_sample = true;                             // if not, the key says nothing

    bool is_odd() const { return oddness >= kOdd; }
    // "Sample 17", or "Row 3" without one. A strip without one is of no known row either.
    std::string name() const;

    // Sets `sight`, `checksum` and `box`, or else `why_empty`.
    void recompute(const Chain& chain, const SampleLayout& layout, std::size_t field,
                   const SampleBuffer& sample, OutputDtype output, int longest_side);
    // After that, makes it the mixed row. Empty if that fails, with `why_empty` in place of the sight.
    std::optional<MixedRow> mix(const ViewMixer& mixer, const BatchPlace& place, const SampleBuffer& sample,
                                int longest_side);
    // Sets `match`, for a tile that the recorded pipeline made.
    void judge(const RunInfo& run);

    Link link() const;
    std::string hover() const;
};

// Empty without a scalar field of that name.
std::string label_of(const SampleLayout& layout, const SampleBuffer& sample);

// Why this sample may not be the one that the run read; empty if nothing says so.
// `recorded_origin` is empty where the session has none.
std::string doubt_about(const SampleReader& reader, std::int64_t sample, const RunInfo& run,
                        const std::string& recorded_origin);

// For views whose data is not at hand. `has_thumbnails` tells whether any of them was stored.
ViewNotice notice_without_data(const std::string& why, bool has_thumbnails, const SessionReader& session,
                               std::int64_t near_step);

// For recomputed views of a run whose program had a transform of its own.
ViewNotice notice_before_transform(bool has_thumbnails);

// The tiers that served any of them.
std::vector<LegendEntry> tier_legend(const std::vector<ViewTile>& tiles);

}  // namespace feedscope
