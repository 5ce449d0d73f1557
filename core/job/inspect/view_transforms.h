#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/inspect/view.h"
#include "feedscope/inspect/view_mix.h"
#include "feedscope/inspect/view_sight.h"
#include "feedscope/source/sample_reader.h"

// One pick on its way through the transforms.
namespace feedscope {

// A rectangle in the raw picture's pixels.
struct RawBox {
    double left = 0;
    double top = 0;
    double right = 0;
    double bottom = 0;

    bool empty() const { return right <= left || bottom <= top; }
};

// Where the pixels of a transform's output lie in the raw picture.
struct RawPlacement {
    struct Line {
        double offset = 0;
        double scale = 1;  // negative once flipped

        double to_raw(double at) const { return offset + scale * at; }
        double from_raw(double at) const { return (at - offset) / scale; }
    };

    Line x;
    Line y;
    RawBox kept;    // what no transform so far has cropped away
    int warps = 0;  // no place is followed through one, and `kept` is from before the first
};

// A transform draws the same in the chain of any list that starts alike. Throws ConfigError.
Chain chain_of(std::span<const StepSettings> transforms, const SampleLayout& layout, std::size_t field);

// What the loader's own kernels make of a field of a stored sample. Throws ConfigError.
std::vector<std::byte> apply_chain(const Chain& chain, const PickKey& key, Extent extent,
                                   const std::byte* stored);

// `raw` is the stored field's type.
RawPlacement placement_of(const Chain& chain, const PickKey& key, Extent extent, const ArrayType& raw);

struct TransformArray {
    Chain chain;  // that made it
    std::vector<std::byte> bytes;
    Sight sight;
    ViewHistogram histogram;
    RawPlacement placement;
};

std::shared_ptr<const TransformArray> transform_array(Chain chain, const PickKey& key, Extent extent,
                                                      const ArrayType& raw, const std::byte* stored);

struct TransformParameter {
    std::string name;
    bool is_formula = false;
    std::string text;  // "0.08, 1"
    std::string expected;

    bool operator==(const TransformParameter&) const = default;
};

// The raw sample, or what one transform made of it.
struct TransformView {
    std::optional<std::size_t> index;  // in the pipeline's list; empty for the raw sample
    std::string title;
    bool enabled = true;
    std::vector<TransformParameter> parameters;
    DrawnParameters drawn;
    std::shared_ptr<const TransformArray> array;  // null if `why_empty`
    std::string why_empty;
};

// The raw sample and then the transforms that act on this field, without their arrays. With no layout, all
// transforms.
std::vector<TransformView> list_transforms(std::span<const StepSettings> transforms,
                                           const SampleLayout* layout, std::size_t field);

// Fills in what list_transforms() gave, whose first must have its array. Returns why a transform failed, if
// one did.
std::string follow_transforms(std::vector<TransformView>& views, std::span<const StepSettings> transforms,
                              const SampleLayout& layout, std::size_t field, const PickKey& key,
                              Extent extent);

// Completes the views of the mixes, which follow_transforms() leaves as the row before them. `mixed` is empty
// if the row's batch is not known.
void follow_mix(std::vector<TransformView>& views, const std::optional<MixedRow>& mixed);

// The TOML value for what the user typed in place of a parameter's text.
std::string typed_as_toml(const TransformParameter& parameter, std::string_view typed);

// A place in the array of one of the transforms.
struct ProbePoint {
    std::size_t transform = 0;  // among the StepViews
    double x = 0.5;             // from 0 to 1
    double y = 0.5;

    bool operator==(const ProbePoint&) const = default;
};

struct PixelProbe {
    static constexpr Extent kReach{6, 10};

    std::string caption;   // "x 110, y 141 · normalize"
    Picture magnified;     // the pixels within kReach, where the array is a picture or a heat map
    std::int32_t top = 0;  // of `magnified`, counted from the probed pixel
    std::int32_t left = 0;
    ChannelTable table;
    std::vector<double> values;  // by channel
};

// The point's transform must have an array.
PixelProbe probe_at(std::span<const TransformView> views, const ProbePoint& point);

// Of the last transform that is on; null if it has none.
const TransformArray* last_array(std::span<const TransformView> views);

// For save_view().
View view_of(const TransformArray& array, const PickKey& key);

}  // namespace feedscope
