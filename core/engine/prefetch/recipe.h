#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/augment/chain.h"
#include "feedscope/augment/mix.h"
#include "feedscope/device/backend.h"
#include "feedscope/device/device_info.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// What is known of a source's samples.
enum class Trust {
    Pure,
    Checked,   // they should be pure, and the purity guard reads some cached ones again in each epoch
    Changing,  // likewise, and none is read before its epoch begins
    Unshared,  // likewise, and only while the caller waits for its batch, so that the caller may use the
               // source too
};

// How stored samples become the rows of a batch: the source, and each field's chain of transforms. Immutable.
class Recipe {
public:
    struct Output {
        std::string name;
        Chain chain;
        ArrayType row;  // before any mix, with its channels first however they lie
        std::optional<Packing> packing;

        // The field is delivered as it is stored.
        bool is_plain() const noexcept { return chain.empty() && !packing; }
        bool has_channels_last() const noexcept { return packing && packing->interleaves; }
        // These differ from `row` only where it varies. The extent of a row that failed is zero.
        ArrayType row_at(Extent extent) const;
        std::int64_t bytes_at(Extent extent) const { return varies ? row_at(extent).bytes() : row.bytes(); }
        // As Chain::plan(), with the packing.
        void plan(const PickKey& key, Extent extent, std::vector<Pass>& passes) const;

        ArrayType unpacked;  // what the chain gives
        // Which of a row's passes are this field's.
        std::size_t first_pass = 0;
        std::size_t end_pass = 0;
        bool varies = false;  // with the picture's size, which only batches of one allow
    };

    struct Format {
        // Of the main field.
        OutputDtype dtype;
        bool channels_last;

        bool has_one_row;  // in each batch
    };

    // What became of one field's expression transforms.
    struct Expressions {
        std::string field;
        ExpressionCounts counts;
        Backend backend = Backend::Simd;

        std::string to_string()
            const;  // "image: 2 expressions compiled into 1 program of 3 operations, on simd"
    };

    // The first readable sample sets the rows' shapes. Throws ConfigError, or DataError for that sample.
    Recipe(std::shared_ptr<const SampleReader> reader, std::span<const StepSettings> transforms,
           OnError on_error, Format format = {});

    const SampleReader& reader() const noexcept { return *reader_; }
    const SampleLayout& layout() const noexcept { return layout_; }
    OnError on_error() const noexcept { return on_error_; }
    bool has_transforms() const noexcept;
    bool rows_vary() const noexcept;

    // In the order of the layout's fields.
    const std::vector<Output>& outputs() const noexcept { return outputs_; }
    // What is then done to the whole batch, if anything.
    const std::optional<Mix>& mix() const noexcept { return mix_; }
    // A field's row in a batch: its output's, unless that becomes a soft label.
    ArrayType delivered(std::size_t field, Extent extent = {}) const;

    // For each field that has any. On the host the loader's workers are the threads, and each runs its own
    // rows alone, whatever their size.
    std::vector<Expressions> expressions(DeviceKind device) const;

    std::size_t main_field() const noexcept { return layout_.main_field(); }
    std::int64_t row_bytes() const noexcept;
    // Of all fields.
    std::size_t passes_in_a_row() const noexcept { return outputs_.empty() ? 0 : outputs_.back().end_pass; }
    // By field, for a TransformClock. The names say which field, unless it is the main one.
    std::vector<std::vector<FusedTransforms>> fused() const;
    // Of the first readable sample, as stored.
    std::int64_t sample_bytes() const noexcept { return layout_.bytes_at(first_extent_); }

    // What one field's row must hold for this key before any mix, by the plain reference, with its channels
    // first. `sample` is as stored.
    std::vector<std::byte> reference(std::size_t field, const PickKey& key, const std::byte* sample,
                                     Extent extent) const;

    // Throws ConfigError, naming the sample, unless a picture of this size gives rows of the batch's shape.
    void check_fits(std::int64_t sample, Extent extent) const;
    // The same as if its batch had more rows.
    void check_stacks(std::int64_t sample, const Output& output, const Shape& row) const;

private:
    void find_first_readable();
    ArrayType output_type(const Chain& chain, std::int64_t sample, Extent extent) const;

    std::shared_ptr<const SampleReader> reader_;
    SampleLayout layout_;
    OnError on_error_;
    std::int64_t first_sample_ = 0;
    Extent first_extent_;
    std::vector<Output> outputs_;
    std::optional<Mix> mix_;
};

}  // namespace feedscope
