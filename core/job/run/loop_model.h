#pragma once
#include <memory>
#include <optional>

#include "feedscope/base/run_control.h"
#include "feedscope/prefetch/loader_parts.h"

namespace feedscope {

// What a model has queued for one batch. Ask it once an event marked later on the compute stream is done.
class ModelStep {
public:
    virtual ~ModelStep() = default;

    virtual std::optional<double> loss() const = 0;

    // The rest is for the finite guard, and finds nothing unless that was on.
    virtual bool has_screened_parameters() const = 0;
    virtual bool has_suspect_weight() const = 0;
    // These check closely, and wait for the device.
    virtual std::optional<Violation> first_bad_gradient() const = 0;
    virtual std::optional<Violation> first_bad_weight() const = 0;
};

// What the training loop does with each batch, in no framework's terms.
class LoopModel {
public:
    struct Guarding {
        bool finite = false;
        bool found_bad_labels = false;  // so that a loss which refuses them is no news
    };

    virtual ~LoopModel() = default;

    // Does not wait for the device. Null where there is no model. If it runs out of device memory, it is
    // called again.
    virtual std::unique_ptr<ModelStep> step(ArrayBatch& batch, Guarding guarding) = 0;
    // The labels guard holds the field "label" or "mask" to this many classes; 0 for any values.
    virtual std::int64_t classes(std::string_view field) const = 0;
};

// The one that the settings name. If that trains, the parts get its framework. `control` must outlive it.
// Throws ConfigError if it cannot train on this data, and Error if the built-in models are unavailable.
std::unique_ptr<LoopModel> make_loop_model(LoaderParts& parts, const Recipe& recipe,
                                           const RunControl& control);

}  // namespace feedscope
