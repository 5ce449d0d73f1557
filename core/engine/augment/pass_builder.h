#pragma once
#include <algorithm>
#include <vector>

#include "feedscope/augment/canvas.h"
#include "feedscope/augment/pass.h"

namespace feedscope {

// Folds operations into the last pass for as long as that gives the same bytes as doing them one by one.
class PassBuilder final : public Canvas {
public:
    // `passes` is empty, and has at least one after any operation.
    PassBuilder(Planes input, std::vector<Pass>& passes) : Canvas(input), passes_(passes) {}

private:
    Pass& start_pass() {
        passes_.push_back({.rows = Axis::identity(planes().size.height),
                           .columns = Axis::identity(planes().size.width),
                           .channels = planes().channels,
                           .float_input = planes().dtype == Dtype::Float32});
        return passes_.back();
    }

    Pass& start_pass(PixelKernel pixel_kernel) {
        Pass& pass = start_pass();
        pass.pixel_kernel = pixel_kernel;
        pass.encoding = encoding_of(planes().dtype);
        if (pixel_kernel == PixelKernel::Nearest) pass.padding = kPaddingOfMasks;
        return pass;
    }

    // The last pass, if it can take more than it has.
    Pass& open_pass(PixelKernel pixel_kernel) {
        const bool is_open = passes_.size() > closed_ && passes_.back().program == nullptr &&
                             passes_.back().pixel_kernel == pixel_kernel;
        return is_open ? passes_.back() : start_pass(pixel_kernel);
    }

    PixelKernel pixel_kernel_of_moves() const {
        return planes().is_mask ? PixelKernel::Nearest : PixelKernel::None;
    }

    // A pass pads before it normalises, which would turn these zeros into something else.
    void on_window(Window window, bool may_pad) override {
        if (open_pass(pixel_kernel_of_moves()).normalizes && may_pad) start_pass();
        Pass& pass = passes_.back();
        pass.rows.after = pass.rows.after.window(window.top, window.size.height);
        pass.columns.after = pass.columns.after.window(window.left, window.size.width);
    }

    void on_pad(Window window, const Padding& padding) override {
        Pass& pass = start_pass(PixelKernel::Nearest);
        pass.rows.after = pass.rows.after.window(window.top, window.size.height);
        pass.columns.after = pass.columns.after.window(window.left, window.size.width);
        pass.padding = padding;
        closed_ = passes_.size();
    }

    std::size_t on_begin_chance() override { return closed_ = passes_.size(); }

    void on_end_chance(std::size_t end_pass) override {
        while (passes_.size() < end_pass) start_pass(pixel_kernel_of_moves()).is_skipped = true;
        closed_ = passes_.size();
    }

    void on_resize(Extent size, Filter filter) override {
        if (const Pass& last = open_pass(pixel_kernel_of_moves()); last.resamples || last.normalizes)
            start_pass(pixel_kernel_of_moves());
        const auto resized = [filter](const Axis& axis, std::int32_t to) {
            return Axis{axis.input,
                        axis.after,
                        axis.after.size,
                        to,
                        IndexMap::identity(to),
                        axis.after.size == to ? Filter::Bilinear : filter};
        };
        Pass& pass = passes_.back();
        pass.rows = resized(pass.rows, size.height);
        pass.columns = resized(pass.columns, size.width);
        pass.resamples = true;
    }

    void on_flip_columns(bool flipped) override {
        IndexMap& columns = open_pass(pixel_kernel_of_moves()).columns.after;
        if (flipped) columns = columns.flipped();
    }

    void on_flip_rows(bool flipped) override {
        IndexMap& rows = open_pass(pixel_kernel_of_moves()).rows.after;
        if (flipped) rows = rows.flipped();
    }

    void on_warp(const Warp& warp) override { start_pass(PixelKernel::Warp).warp = warp; }
    void on_blur(const Blur& blur) override { start_pass(PixelKernel::Blur).blur = blur; }
    void on_add_noise(const Noise& noise) override { start_pass(PixelKernel::Noise).noise = noise; }
    void on_sharpen(Sharpness sharpness) override {
        start_pass(PixelKernel::Sharpness).sharpness = sharpness;
    }
    void on_use_histogram(HistogramUse use) override {
        start_pass(PixelKernel::Histogram).histogram_use = use;
    }

    void on_erase(const Erasure& erasure) override {
        Pass& pass = start_pass(PixelKernel::Erasure);
        pass.erasure = erasure;
        pass.is_skipped = erasure.height == 0 || erasure.width == 0;
    }

    void on_recolour(std::span<const ColourChange> changes, std::int32_t channels) override {
        const auto add = [&](std::span<const ColourChange> part, std::int32_t output_channels) -> Colour& {
            Colour colour{.count = static_cast<std::uint8_t>(part.size()),
                          .output_channels = static_cast<std::uint8_t>(output_channels)};
            std::ranges::copy(part, colour.changes);
            return start_pass(PixelKernel::Colour).colour = colour;
        };
        const auto contrast = std::ranges::find(changes, ColourChange::Kind::Contrast, &ColourChange::kind);
        const bool follows_colour =
            passes_.size() > closed_ && passes_.back().pixel_kernel == PixelKernel::Colour;
        const bool joins = follows_colour && contrast == changes.end() &&
                           colour_changes_ + changes.size() <= Colour::kMostChanges;
        colour_changes_ = changes.size() + (joins ? colour_changes_ : 0);
        if (joins) {
            Colour& colour = passes_.back().colour;
            for (const ColourChange change : changes) colour.changes[colour.count++] = change;
            colour.output_channels = static_cast<std::uint8_t>(channels);
        } else if (contrast == changes.end()) {
            add(changes, channels);
        } else {
            add({changes.begin(), contrast}, planes().channels).writes_sums = true;
            add({contrast, changes.end()}, channels).reads_sums = true;
        }
    }

    void on_normalize(std::span<const Levels> levels) override {
        for (std::size_t first = 0; first < levels.size(); first += Pass::kMostLevels) {
            if (open_pass(PixelKernel::None).normalizes) start_pass().float_input = true;
            Pass& pass = passes_.back();
            pass.normalizes = true;
            pass.shared_levels = levels.size() == 1;
            pass.first_levelled = static_cast<std::int32_t>(first);
            for (std::size_t i = 0; i < Pass::kMostLevels && first + i < levels.size(); ++i) {
                pass.levels[i] = levels[first + i];
            }
        }
    }

    void on_evaluate(const Program& program) override {
        Pass& pass = start_pass();
        pass.encoding = encoding_of(planes().dtype);
        pass.registers = static_cast<std::int16_t>(program.registers);
        pass.program = program.code.data();
    }

    std::vector<Pass>& passes_;
    std::size_t closed_ = 0;          // so many can take no more
    std::size_t colour_changes_ = 0;  // the most that any draw has put in the last colour pass
};

}  // namespace feedscope
