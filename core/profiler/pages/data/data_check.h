#pragma once
#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "feedscope/block/sample_layout.h"

// What reading every sample of a source finds. job/check.h makes it. Lists are in the order of the samples.
namespace feedscope {

struct UnreadableSample {
    std::int64_t sample = 0;  // negative for a damaged file that has lost samples
    std::string origin;
    std::string reason;
};

// The first such value of a sample.
struct NonFiniteSample {
    std::int64_t sample = 0;
    std::string origin;
    std::string field;
    std::int64_t element = 0;  // flat index within the field
    std::string value;         // "NaN", "Inf" or "-Inf"
};

// Two or more samples whose main field has the same shape and content id.
struct DuplicateGroup {
    std::vector<std::int64_t> samples;
    std::vector<std::string> origins;
    bool labels_differ = false;  // in `label` or `mask`
};

struct OddPicture {
    std::int64_t sample = 0;
    std::string origin;
    Extent size;
};

// A sample, and an earlier one or one of another split that is equal or nearly equal to it.
struct Likeness {
    std::int64_t sample = 0;
    std::string origin;
    std::int64_t other_sample = 0;
    std::string other_origin;
    bool is_exact = false;
    bool labels_differ = false;  // as classes; never known across splits, which may number them differently
};

// Other data that was searched for copies of the samples.
struct CheckedSplit {
    std::string path;
    std::string why_not;           // if it could not be
    std::int64_t compared = 0;     // its readable samples
    std::vector<Likeness> shared;  // one for each of its samples that has a copy here, in their order

    std::string name() const { return path.substr(path.rfind('/') + 1); }
};

struct ClassCount {
    std::int64_t label = 0;
    std::string name;  // empty where the labels were numbers
    std::int64_t count = 0;
};

struct SizeCount {
    std::int32_t height = 0;
    std::int32_t width = 0;
    std::int64_t count = 0;
};

struct CheckedField {
    std::string name;
    std::string type;  // "3×H×W uint8", "16 float32"
};

struct DataCheck {
    static constexpr std::int64_t kNoLabel = std::numeric_limits<std::int64_t>::min();

    std::int64_t samples = 0;
    std::int64_t checked = 0;  // fewer if it was stopped, and then the rest describes those alone
    std::int64_t bytes = 0;    // as the tiers would keep them
    double seconds = 0;
    std::vector<CheckedField> fields;
    std::string main_field;

    std::vector<UnreadableSample> unreadable;
    std::vector<NonFiniteSample> non_finite;
    std::vector<DuplicateGroup> duplicates;
    // These three are looked for only among pictures of uint8 or uint16.
    bool has_pictures = false;
    std::vector<OddPicture> blank;
    std::vector<OddPicture> tiny;
    std::vector<Likeness> near_duplicates;
    std::vector<CheckedSplit> splits;
    std::int64_t undecided = 0;        // pictures with more lookalikes than were compared with them
    bool was_stopped = false;          // perhaps only while comparing
    std::vector<std::string> choices;  // how the data is read
    std::vector<std::string> warnings;

    // These two are empty unless `label` is one whole number a sample.
    std::vector<std::int64_t> labels;  // by sample; kNoLabel for one that was not read
    std::vector<ClassCount> classes;   // by label; a named class is listed even if it has no sample

    std::vector<SizeCount> sizes;  // of pictures whose sizes may differ, the commonest first
    std::vector<Extent> extents;   // likewise, by sample

    // Of the main field's finite values, as `normalize` takes them: one for each channel of a C×H×W field
    // and otherwise one for all, with uint8 scaled to 0..1. Empty if there were none.
    std::vector<double> mean;
    std::vector<double> deviation;

    bool is_complete() const { return checked == samples && !was_stopped; }
    // Those that are certain. Blank, tiny and nearly equal pictures may be meant.
    bool has_faults() const {
        const auto leaks = [](const CheckedSplit& split) {
            return std::ranges::any_of(split.shared, &Likeness::is_exact);
        };
        return !unreadable.empty() || !non_finite.empty() || !duplicates.empty() ||
               std::ranges::any_of(splits, leaks);
    }
    bool has_findings() const {
        const auto shares = [](const CheckedSplit& split) { return !split.shared.empty(); };
        return has_faults() || !blank.empty() || !tiny.empty() || !near_duplicates.empty() ||
               std::ranges::any_of(splits, shares);
    }

    // Whether `normalize` takes the main field's dtype.
    bool suits_normalize() const {
        const auto main = std::ranges::find(fields, main_field, &CheckedField::name);
        return main != fields.end() && (main->type.ends_with(" uint8") || main->type.ends_with(" float32"));
    }

    // The class's name, or else its number.
    std::string class_name(std::int64_t label) const {
        const bool is_named = label >= 0 && label < std::ssize(classes) && !classes[label].name.empty();
        return is_named ? classes[label].name : std::to_string(label);
    }
};

}  // namespace feedscope
