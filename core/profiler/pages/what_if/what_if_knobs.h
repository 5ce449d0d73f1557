#pragma once
#include "feedscope/pipeline/pipeline_form.h"
#include "feedscope/predict/what_if.h"

// The settings that the What if page varies. `changes` name each setting at most once, and none at the
// session's own value.
namespace feedscope {

struct KnobState {
    FormField field;
    // What each position of its slider sets; empty at the session's own value. A choice has none.
    std::vector<std::string> stops;
    int stop = 0;
    int own_stop = 0;
    bool is_changed = false;
    bool is_usable = true;
    bool is_shown = true;  // not those for pictures, where the data has none
    std::string aside;     // "was 16 MiB", what "auto" or a percentage came to, or why it is not usable
};

// Always the same settings, in the same order.
std::vector<FormField> knob_fields(const Pipeline& pipeline);
std::vector<KnobState> knobs_of(const Predictor& predictor, const Overrides& changes);

// `assignment` is as --set takes it. A step time replaces any model with the `fixed` workload.
// Throws ConfigError with the reason alone.
Overrides with_change(const Predictor& predictor, Overrides changes, const std::string& assignment);
Overrides without_change(Overrides changes, std::string_view setting);
// Takes the assignment back if it is among them, and otherwise makes it.
Overrides with_toggled(const Predictor& predictor, const Overrides& changes, const std::string& assignment);
// As with_change(), of what was typed into a knob's field. Nothing stands for the session's own value.
Overrides with_typed(const Predictor& predictor, const Overrides& changes, const std::string& setting,
                     const std::string& typed);

// "--set tiers.ram=300MiB --set loader.workers=4"
std::string set_options(const Overrides& changes);

std::string budget_setting(Tier tier);
std::int64_t budget_after(const Predictor& predictor, const Overrides& changes, Tier tier);
// A round size, of which 32 to 64 make up `bytes`.
std::int64_t budget_step(std::int64_t bytes);

}  // namespace feedscope
