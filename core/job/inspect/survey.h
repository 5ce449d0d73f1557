#pragma once
#include <array>
#include <chrono>
#include <stop_token>

#include "feedscope/augment/transform_clock.h"
#include "feedscope/chart/listing.h"
#include "feedscope/inspect/survey_draws.h"
#include "feedscope/inspect/view_tiles.h"

// Many views at once, to judge a pipeline's augmentation by its worst.
namespace feedscope {

enum class SurveyOrder { SmallestCrop, LeastContrast, MostErased, Shuffled };

struct Survey {
    static constexpr std::int64_t kViews = 1000;

    struct View {
        ViewTile tile;
        // By SurveyOrder, where they apply: the share of the raw picture that is kept, the standard deviation
        // within a channel without any normalisation, and the share that is erased.
        std::array<std::optional<double>, 3> measures;
    };

    std::vector<View> views;
    std::int64_t samples = 0;  // that they are of
    bool is_complete = false;
    bool has_warp = false;  // crops after it are not measured
    std::string why_empty;
    std::vector<std::string> fields;
    std::string field;
    std::vector<DrawHistogram> histograms;
    Listing times;
    ViewNotice notice;

    // Whether the views differ in that measure.
    bool can_sort(SurveyOrder order) const;
    // The worst first, after any that could not be made; of these views, or else of all.
    std::vector<ViewTile> sorted(SurveyOrder order, const std::vector<std::size_t>* some = nullptr) const;
    // "from 1.2% to 99% of the picture"; empty where there is no measure.
    std::string spread(SurveyOrder order) const;
};

// Makes a survey a little at a time. The same samples and keys are taken whatever the transforms, so that
// two surveys differ by the edit alone. One thread may use it at a time.
class SurveyLab {
public:
    explicit SurveyLab(ViewSetup setup) : setup_(std::move(setup)) {}

    // Each call adds the views of at least one sample. What is wrong with the data or the transforms is part
    // of the result.
    const Survey& advance(std::chrono::milliseconds patience, const std::stop_token& stop);

private:
    void open();
    void add_sample();
    void make(Survey::View& view);
    ViewNotice notice() const;

    const ViewSetup setup_;
    OpenedData data_;
    std::optional<Chain> chain_;
    std::optional<TransformClock> clock_;
    std::int64_t planned_samples_ = 0;
    SampleBuffer sample_;
    std::vector<std::byte> row_;
    std::vector<Pass> passes_;
    KernelScratch scratch_;
    DrawTally draws_;
    Survey survey_;
};

}  // namespace feedscope
