#include "feedscope/loader/recipe.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/skeleton/formula_program.h"

namespace feedscope {

Recipe::Recipe(std::shared_ptr<const SampleReader> reader, std::span<const StepSettings> steps,
               OnError on_error)
    : reader_(std::move(reader)), layout_(reader_->layout()), on_error_(on_error) {
    if (layout_.varies_in_size()) find_first_readable();
    for (std::size_t field = 0; field < layout_.fields.size(); ++field) {
        Chain chain(steps, layout_, field, compile_formulas);
        ArrayType row = output_type(chain, first_sample_, first_extent_);
        outputs_.push_back({layout_.fields[field].name, std::move(chain), std::move(row)});
    }
}

void Recipe::find_first_readable() {
    for (;; ++first_sample_) {
        try {
            first_extent_ = reader_->extent(first_sample_);
            return;
        } catch (const DataError& error) {
            if (on_error_ == OnError::Stop) throw;
            if (first_sample_ + 1 < reader_->size()) continue;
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

bool Recipe::has_steps() const noexcept {
    return std::any_of(outputs_.begin(), outputs_.end(),
                       [](const Output& output) { return !output.chain.empty(); });
}

std::string Recipe::Expressions::to_string() const {
    return fmt::format("{}: {} in {} of {}, on {}", field, format_counted(counts.steps, "expression"),
                       format_counted(counts.skeletons, "skeleton"),
                       format_counted(counts.operations, "operation"), name_of(backend));
}

std::vector<Recipe::Expressions> Recipe::expressions(DeviceKind device) const {
    std::vector<Expressions> fields;
    for (const Output& output : outputs_) {
        if (output.chain.expressions().steps == 0) continue;
        fields.push_back({output.name, output.chain.expressions(),
                          device == DeviceKind::Cuda ? Backend::Gpu : Backend::Simd});
    }
    return fields;
}

std::int64_t Recipe::row_bytes() const noexcept {
    std::int64_t bytes = 0;
    for (const Output& output : outputs_) bytes += output.row.bytes();
    return bytes;
}

std::vector<std::byte> Recipe::reference(std::size_t field, const PickKey& key, const std::byte* sample,
                                         Extent extent) const {
    return outputs_[field].chain.reference(key, extent, sample + layout_.offset_of(field, extent));
}

void Recipe::check_fits(std::int64_t sample, Extent extent) const {
    if (extent == first_extent_) return;
    for (const Output& output : outputs_) {
        const ArrayType row = output_type(output.chain, sample, extent);
        if (row == output.row) continue;
        throw ConfigError(fmt::format(
            "{} gives {} but {} gives {}, and a batch needs one size; add a step that fixes it, such as "
            "[[transform]] op = \"random_resized_crop\" with size = 224, or op = \"resize\" with size = "
            "[224, 224]",
            reader_->origin(sample), row.shape.to_string(), reader_->origin(first_sample_),
            output.row.shape.to_string()));
    }
}

}  // namespace feedscope
