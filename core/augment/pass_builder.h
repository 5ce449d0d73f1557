#pragma once
#include <vector>

#include "feedscope/augment/canvas.h"
#include "feedscope/augment/pass.h"

namespace feedscope {

// Folds operations into the last pass for as long as that gives the same bytes as doing them one by one.
class PassBuilder final : public Canvas {
public:
    // Appends to `passes`, at least one.
    PassBuilder(Planes input, std::vector<Pass>& passes) : Canvas(input), passes_(passes) {
        start_pass(input.is_float);
    }

private:
    void start_pass(bool float_input) {
        passes_.push_back({.rows = Axis::identity(planes().size.height),
                           .columns = Axis::identity(planes().size.width),
                           .channels = planes().channels,
                           .float_input = float_input});
    }

    // A pass pads before it normalises, which would turn these zeros into something else.
    void on_window(Window window, bool may_pad) override {
        if (may_pad && passes_.back().normalizes) start_pass(true);
        Pass& pass = passes_.back();
        pass.rows.after = pass.rows.after.window(window.top, window.size.height);
        pass.columns.after = pass.columns.after.window(window.left, window.size.width);
    }

    void on_resize(Extent size) override {
        if (passes_.back().resamples || passes_.back().normalizes) start_pass(planes().is_float);
        const auto resized = [](const Axis& axis, std::int32_t to) {
            return Axis{axis.input, axis.after, axis.after.size, to, IndexMap::identity(to)};
        };
        Pass& pass = passes_.back();
        pass.rows = resized(pass.rows, size.height);
        pass.columns = resized(pass.columns, size.width);
        pass.resamples = true;
    }

    void on_flip_columns() override { passes_.back().columns.after = passes_.back().columns.after.flipped(); }

    void on_normalize(std::span<const Levels> levels) override {
        for (std::size_t first = 0; first < levels.size(); first += Pass::kMostLevels) {
            if (passes_.back().normalizes) start_pass(true);
            Pass& pass = passes_.back();
            pass.normalizes = true;
            pass.shared_levels = levels.size() == 1;
            pass.first_levelled = static_cast<std::int32_t>(first);
            for (std::size_t i = 0; i < Pass::kMostLevels && first + i < levels.size(); ++i) {
                pass.levels[i] = levels[first + i];
            }
        }
    }

    std::vector<Pass>& passes_;
};

}  // namespace feedscope
