#include "feedscope/selftest/reference_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/device/array_copies.h"
#include "feedscope/guard/divergence_guard.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

class NoisePictures final : public SampleReader {
public:
    NoisePictures(std::int64_t count, std::int32_t shortest_side, bool has_masks)
        : count_(count), side_(shortest_side) {
        if (has_masks) layout_.fields.push_back({"mask", {Dtype::UInt8, {}}, true});
    }

    std::int64_t size() const noexcept override { return count_; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return fmt::format("noise[{}]", index); }
    SourceIdentity identity() const override {
        return {"noise", fmt::format("{}, {} fields", side_, layout_.fields.size())};
    }

    Extent extent(std::int64_t index) const override {
        Rng rng(index);
        return {side_ + static_cast<std::int32_t>(rng.below(side_)),
                side_ + static_cast<std::int32_t>(rng.below(side_))};
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override {
        buffer.extent = extent(index);
        buffer.decode_time = 0;
        const std::int64_t bytes = layout_.bytes_at(buffer.extent);
        Rng rng(index);
        std::generate_n(buffer.reserve(bytes), bytes, [&] { return static_cast<std::byte>(rng.next_u64()); });
    }

private:
    std::int64_t count_;
    std::int32_t side_;
    SampleLayout layout_{{{"image", {Dtype::UInt8, {3}}, true}, {"tag", {Dtype::Int64, {}}}}};
};

StridedArray mixed_rows(const Recipe& recipe, std::size_t field, std::span<const PickKey> keys,
                        const StridedArray& rows) {
    const MixDraw draw = recipe.mix()->draw(keys);
    const ArrayType type = recipe.delivered(field);
    StridedArray mixed = StridedArray::on_host({type.dtype, type.shape.stacked(draw.rows)});
    const auto bytes_of = [&](std::int64_t row) {
        return std::span(rows.row(row).memory.get(), rows.row(row).type.bytes());
    };
    for (std::int64_t row = 0; row < draw.rows; ++row) {
        std::ranges::copy(
            recipe.mix()->reference(draw, field, row, bytes_of(row), bytes_of(draw.partner_of(row))),
            mixed.row(row).memory.get());
    }
    return mixed;
}

}  // namespace

std::shared_ptr<const SampleReader> noise_pictures(std::int64_t count, std::int32_t shortest_side,
                                                   std::span<const StepSettings> steps) {
    const auto refuses_masks = [](const StepSettings& step) {
        return step.enabled && transform_spec(step.op).moves_by_chance;
    };
    return std::make_shared<NoisePictures>(count, shortest_side, std::ranges::none_of(steps, refuses_masks));
}

std::vector<std::vector<StepSettings>> chains_to_try() {
    const StepSettings flip{"horizontal_flip"};
    const StepSettings normalize{"normalize",
                                 {{"mean", {0.485, 0.456, 0.406}}, {"std", {0.229, 0.224, 0.225}}}};
    const StepSettings resized_crop{"random_resized_crop", {{"size", {47, 64}}}};
    const StepSettings crop{"random_crop", {{"size", {29, 41}}}};
    const auto affine = [](double interpolation) {
        return StepSettings{"random_affine",
                            {{"degrees", {30}},
                             {"translate", {0.1, 0.2}},
                             {"scale", {0.8, 1.2}},
                             {"shear", {10}},
                             {"interpolation", {interpolation}},
                             {"fill", {1}}}};
    };
    const StepSettings jitter{
        "color_jitter", {{"brightness", {0.4}}, {"contrast", {0.4}}, {"saturation", {0.4}}, {"hue", {0.2}}}};
    const StepSettings blur{"gaussian_blur", {{"kernel_size", {5, 7}}}};
    const StepSettings noise{"gaussian_noise"};
    const StepSettings grey{"grayscale"};
    return {{resized_crop, flip, normalize},
            {{"random_crop", {{"size", {57}}, {"padding", {4}}}}, flip},
            {{"resize", {{"size", {23}}}}, {"center_crop", {{"size", {25}}}}, normalize, resized_crop},
            {{"random_resized_crop", {{"size", {47, 64}}, {"interpolation", {kEitherSmooth}}}},
             {"pad", {{"padding", {3}}, {"padding_mode", {2}}}},
             {"trivial_augment_wide", {{"interpolation", {kBilinear}}}},
             {"timm_rand_augment", {{"op_p", {1}}, {"p", {0.8}}}},
             normalize},
            {crop, {"vertical_flip"}, affine(kNearest), jitter, blur, noise, {"random_erasing"}, grey},
            {crop,
             {"normalize", {{"mean", {0}}, {"std", {1}}}},
             affine(kBilinear),
             jitter,
             blur,
             noise,
             grey,
             {"random_erasing", {{"value", {kOnlyAWord}}}}}};
}

std::vector<StridedArray> reference_rows(const Recipe& recipe, std::span<const PickKey> keys) {
    std::vector<StridedArray> fields;
    for (const Recipe::Output& output : recipe.outputs())
        fields.push_back(
            StridedArray::on_host({output.row.dtype, output.row.shape.stacked(std::ssize(keys))}));
    SampleBuffer sample;
    for (std::size_t row = 0; row < keys.size(); ++row) {
        recipe.reader().read(keys[row].sample, sample);
        for (std::size_t field = 0; field < fields.size(); ++field) {
            const std::vector<std::byte> bytes =
                recipe.reference(field, keys[row], sample.bytes.data(), sample.extent);
            std::copy(bytes.begin(), bytes.end(), fields[field].memory.get() + row * bytes.size());
        }
    }
    for (std::size_t field = 0; field < fields.size(); ++field) {
        if (recipe.mix() && recipe.mix()->changes(field))
            fields[field] = mixed_rows(recipe, field, keys, fields[field]);
    }
    return fields;
}

void require_equal(const ArrayBatch& batch, Device& device, const std::vector<StridedArray>& expected) {
    if (batch.fields.size() != expected.size())
        throw Error(fmt::format("expected {} fields, found {}", expected.size(), batch.fields.size()));
    for (std::size_t field = 0; field < batch.fields.size(); ++field) {
        const StridedArray rows = read_on_host(batch.fields[field], device);
        const StridedArray& wanted = expected[field];
        const std::optional<Divergence> divergence =
            difference({rows.type, rows.memory.get()}, {wanted.type, wanted.memory.get()});
        if (!divergence) continue;
        std::string pick;
        if (divergence->index) {
            const std::int64_t row = *divergence->index / rows.row(0).type.shape.element_count();
            pick = fmt::format(" of key {}, served from {},", batch.keys[row].to_string(),
                               title_of(batch.trace.picks[row].served));
        }
        throw Error(fmt::format("{}{} differs from the reference: {}", batch.names[field], pick,
                                divergence->description));
    }
}

}  // namespace feedscope
