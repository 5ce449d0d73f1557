#include "feedscope/prefetch/recipe.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/augment/packing.h"
#include "feedscope/base/error.h"
#include "feedscope/elementwise/formula_program.h"

namespace feedscope {
namespace {

void pack_as(Recipe::Format format, Recipe::Output& output) {
    const ArrayType& type = output.unpacked;
    const bool narrows = format.dtype != OutputDtype::Auto;
    if (narrows && type.dtype != Dtype::Float32) {
        throw ConfigError(fmt::format(
            R"(loader.output_dtype narrows float32, but "{}" is {}; add a transform such as op = "normalize")",
            output.name, type.to_string()));
    }
    const bool is_picture =
        type.shape.rank() == 3 && (type.dtype == Dtype::Float32 || type.dtype == Dtype::UInt8);
    if (format.channels_last && !is_picture) {
        throw ConfigError(fmt::format(
            R"(loader.channels_last takes channels × height × width of uint8 or float32, but "{}" is {})",
            output.name, type.to_string()));
    }
    const bool interleaves = format.channels_last && type.shape[0] > 1;
    if (!narrows && !interleaves) return;
    if (type.shape.element_count() == 0 || type.shape.element_count() > std::int64_t{1} << 30)
        throw ConfigError(
            fmt::format(R"(cannot convert "{}", an array of {})", output.name, type.to_string()));
    using Element = Packing::Element;
    if (narrows) output.row.dtype = dtype_of(format.dtype);
    output.packing = {format.dtype == OutputDtype::Float16    ? Element::Float16
                      : format.dtype == OutputDtype::BFloat16 ? Element::BFloat16
                      : type.dtype == Dtype::Float32          ? Element::Float32
                                                              : Element::UInt8,
                      interleaves};
}

bool follows_size(const Chain& chain, Extent extent) {
    try {
        return chain.output_type({extent.height, 2 * extent.width}) != chain.output_type(extent) ||
               chain.output_type({2 * extent.height, extent.width}) != chain.output_type(extent);
    } catch (const ConfigError&) {
        return true;
    }
}

}  // namespace

ArrayType Recipe::Output::row_at(Extent extent) const {
    return varies && extent != Extent() ? ArrayType{row.dtype, chain.output_type(extent).shape} : row;
}

void Recipe::Output::plan(const PickKey& key, Extent extent, std::vector<Pass>& passes) const {
    chain.plan(key, extent, passes);
    if (packing && !varies) append_packing(unpacked, *packing, passes);
    if (packing && varies) append_packing(chain.output_type(extent), *packing, passes);
}

Recipe::Recipe(std::shared_ptr<const SampleReader> reader, std::span<const StepSettings> transforms,
               OnError on_error, Format format)
    : reader_(std::move(reader)), layout_(reader_->layout()), on_error_(on_error) {
    if (layout_.varies_in_size()) find_first_readable();
    for (std::size_t field = 0; field < layout_.fields.size(); ++field) {
        Chain chain(transforms, layout_, field, compile_formulas);
        const ArrayType row = output_type(chain, first_sample_, first_extent_);
        outputs_.push_back({layout_.fields[field].name, std::move(chain), row, std::nullopt, row});
        outputs_.back().varies = format.has_one_row && layout_.fields[field].has_extent &&
                                 follows_size(outputs_.back().chain, first_extent_);
    }
    if (!outputs_.empty()) pack_as(format, outputs_[main_field()]);
    std::vector<ArrayType> rows(outputs_.size());
    std::ranges::transform(outputs_, rows.begin(), &Output::row);
    mix_ = Mix::of(transforms, *reader_, rows);
    std::vector<Pass> passes;
    for (std::size_t earlier = 0; Output & output : outputs_) {
        output.plan({}, first_extent_, passes);
        output.first_pass = earlier;
        output.end_pass = earlier += passes.size();
    }
}

std::vector<std::vector<FusedTransforms>> Recipe::fused() const {
    std::vector<std::vector<FusedTransforms>> fields;
    fields.reserve(outputs_.size());
    for (const Output& output : outputs_) {
        std::vector<FusedTransforms>& groups = fields.emplace_back(output.chain.fused(first_extent_));
        // Packing may take the last normalisation over.
        if (output.packing && !groups.empty())
            groups.back() = {groups.back().name + " + output format", output.end_pass - output.first_pass};
        if (&output == &outputs_[main_field()]) continue;
        for (FusedTransforms& group : groups) group.name += " on " + output.name;
    }
    return fields;
}

void Recipe::find_first_readable() {
    for (;; ++first_sample_) {
        try {
            first_extent_ = reader_->extent(first_sample_);
            return;
        } catch (const DataError& error) {
            if (on_error_ == OnError::Stop) throw;
            if (reader_->has(first_sample_ + 1)) continue;
            throw ConfigError(fmt::format("no sample can be read; the last is {}", error.what()));
        }
    }
}

ArrayType Recipe::output_type(const Chain& chain, std::int64_t sample, Extent extent) const {
    try {
        return chain.output_type(extent);
    } catch (const ConfigError& error) {
        throw ConfigError(fmt::format("{}: {}", reader_->origin(sample), error.what()));
    }
}

ArrayType Recipe::delivered(std::size_t field, Extent extent) const {
    return mix_ && field == mix_->label_field() ? mix_->soft_label() : outputs_[field].row_at(extent);
}

bool Recipe::has_transforms() const noexcept {
    return std::any_of(outputs_.begin(), outputs_.end(),
                       [](const Output& output) { return !output.is_plain(); });
}

bool Recipe::rows_vary() const noexcept {
    return std::ranges::any_of(outputs_, &Output::varies);
}

std::string Recipe::Expressions::to_string() const {
    return fmt::format("{}: {} compiled into {} of {}, on {}", field,
                       format_counted(counts.transforms, "expression"),
                       format_counted(counts.programs, "program"),
                       format_counted(counts.operations, "operation"), name_of(backend));
}

std::vector<Recipe::Expressions> Recipe::expressions(DeviceKind device) const {
    std::vector<Expressions> fields;
    for (const Output& output : outputs_) {
        if (output.chain.expressions().transforms == 0) continue;
        fields.push_back({output.name, output.chain.expressions(),
                          device == DeviceKind::Cuda ? Backend::Gpu : Backend::Simd});
    }
    return fields;
}

std::int64_t Recipe::row_bytes() const noexcept {
    std::int64_t bytes = 0;
    for (std::size_t field = 0; field < outputs_.size(); ++field) bytes += delivered(field).bytes();
    return bytes;
}

std::vector<std::byte> Recipe::reference(std::size_t field, const PickKey& key, const std::byte* sample,
                                         Extent extent) const {
    const Output& output = outputs_[field];
    std::vector<std::byte> row =
        output.chain.reference(key, extent, sample + layout_.offset_of(field, extent));
    return output.packing ? narrowed(std::move(row), output.row.dtype) : row;
}

void Recipe::check_fits(std::int64_t sample, Extent extent) const {
    if (extent == first_extent_) return;
    for (const Output& output : outputs_) {
        const ArrayType row = output_type(output.chain, sample, extent);
        if (!output.varies) check_stacks(sample, output, row.shape);
    }
}

void Recipe::check_stacks(std::int64_t sample, const Output& output, const Shape& row) const {
    if (row == output.row.shape) return;
    throw ConfigError(fmt::format(
        "{} gives {} but {} gives {}, and {} needs one size; add a transform that fixes it, such as "
        "[[transform]] op = \"random_resized_crop\" with size = 224, or op = \"resize\" with size = "
        "[224, 224]{}",
        reader_->origin(sample), row.to_string(), reader_->origin(first_sample_),
        output.row.shape.to_string(), output.varies ? "this" : "a batch",
        output.varies ? "" : ", or set loader.batch_size = 1"));
}

}  // namespace feedscope
