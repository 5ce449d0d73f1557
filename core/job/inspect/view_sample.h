#pragma once
#include "feedscope/inspect/view_tiles.h"

namespace feedscope {

// One sample under the transforms: its views around one key, and that key's way through each transform.
struct SampleStudy {
    static constexpr int kColumns = 4;

    PickKey key;
    std::optional<std::int64_t> samples;  // in the data, or else in the run
    std::vector<std::string> fields;
    std::string field;
    ViewNotice notice;

    Heading raw_heading;
    Heading grid_heading;
    std::vector<std::string> column_titles;  // none where a single repeat's epochs fill the rows
    std::vector<std::string> row_titles;
    std::vector<ViewTile> tiles;  // row by row
    std::size_t chosen = 0;       // the key's
    std::uint64_t epochs_shown = 0;
    bool awaits_deliveries = false;  // if so, it is worth asking again as the run goes on

    Heading transforms_heading;
    std::vector<TransformView> transforms;
};

// Empty for a key that the pipeline makes.
std::string refusal_of(const PickKey& key, std::int64_t samples, std::int64_t repeats);

// Keeps the last sample decoded, and its views, for as long as they hold. One thread may use it at a time.
class SampleLab {
public:
    // The key takes the setup's seed. What is wrong with the data or the transforms is part of the result.
    // Throws SessionError.
    SampleStudy study(const ViewSetup& setup, PickKey key);

private:
    struct Subject {
        std::shared_ptr<const SampleReader> reader;
        std::int64_t sample = 0;
        std::size_t field = 0;
        std::string version;

        bool operator==(const Subject&) const = default;
    };

    // The deliveries of one sample in a stretch of epochs.
    struct History {
        std::filesystem::path session;
        double started_at = 0;
        std::int64_t sample = 0;
        std::uint64_t first_epoch = 0;
        std::uint64_t end_epoch = 0;

        bool operator==(const History&) const = default;
    };

    void decode(const OpenedData& data, std::int64_t sample);
    void recompute(const ViewSetup& setup, const OpenedData& data, SampleStudy& study);
    // `session` may be null.
    void mix(const ViewSetup& setup, const OpenedData& data, const SessionReader* session,
             SampleStudy& study) const;
    void read_deliveries(const SessionReader& session, const History& wanted, SampleStudy& study);

    Subject subject_;
    SampleBuffer sample_;
    std::shared_ptr<const TransformArray> raw_;

    ViewSetup setup_;
    std::optional<SampleStudy> recomputed_;

    History history_;
    std::vector<Delivery> deliveries_;
    std::uint64_t read_until_epoch_ = 0;
};

}  // namespace feedscope
