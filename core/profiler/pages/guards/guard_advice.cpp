#include "feedscope/pages/guards/guard_advice.h"

namespace feedscope {
namespace {

struct Wording {
    std::string_view headline;
    std::string_view advice;
};

Wording of_finite(const std::string& context) {
    if (context == "loss") {
        return {"The loss is not finite",
                "The batch and the weights were finite, so the model overflowed or took log(0). Look for "
                "extreme values in this batch, normalise the data, or lower the learning rate."};
    }
    if (context == "gradients") {
        return {"A gradient is not finite",
                "The loss was finite, so the backward pass failed, at this parameter or after it. Look for a "
                "square root, log or division at zero, or lower the learning rate."};
    }
    if (context == "weights") {
        return {"A weight is not finite",
                "This step's update spoiled the model, and nothing after it can be trusted. If another "
                "violation has the same step, that is the cause. Otherwise lower the learning rate."};
    }
    return {
        "A batch holds NaN or Inf",
        "Open the pick in Views to see where it first appears. If the raw sample has it, repair or "
        "remove that sample. If a transform brings it in, look there for a division by zero or a logarithm."};
}

// Empty where the usual advice holds for a script too. Its weights are not checked.
std::string_view advice_to_script(const std::string& context, const RunInfo& run) {
    if (context == "loss") {
        return "The batch was finite, so the model overflowed, took log(0) or had bad weights already. Look "
               "for extreme values or labels in this batch, and at grad_norm before it. Then lower the "
               "learning rate, or clip the gradients.";
    }
    if (context == "gradients") {
        return "The backward pass failed, at this parameter or after it. Look for a square root, log or "
               "division at zero; torch.autograd.set_detect_anomaly(True) names the operation. In float16, "
               "use a GradScaler.";
    }
    if (context != "batch" || run.offers().batch_guards) return "";
    return "Open the batch to see which rows are bad. Call dataset[index] with and without its transform: if "
           "the stored sample has it, repair or remove that sample. Otherwise look in the transform for a "
           "division by zero or a logarithm.";
}

Wording of_workers(const std::string& context) {
    if (context == "duplicates") {
        return {
            "Workers deliver the same samples",
            "Each worker runs the whole IterableDataset, so every sample comes once from each. In __iter__, "
            "use torch.utils.data.get_worker_info() to yield only that worker's share, or set num_workers to "
            "1."};
    }
    return {
        "Workers draw the same random numbers",
        "Each worker has a copy of this generator in the same state, so their augmentations repeat. Give the "
        "DataLoader a worker_init_fn that seeds it from torch.initial_seed(), or draw from torch's own "
        "generator, and set no fixed seed in a worker."};
}

Wording of_labels(const Violation& violation) {
    if (violation.context == "mix") {
        return {
            "A class is out of range",
            "A soft label has a place for each class, and none for “unlabelled”. If the class is real, raise "
            "the transform's num_classes. Otherwise correct the label, or remove the sample."};
    }
    if (!violation.element) {
        return {
            "A mask is all ignored",
            "This row teaches nothing, and a batch of such rows gives a NaN loss. Open the pick in Views: "
            "either the stored mask is empty, or a crop kept only padding and needs a larger scale."};
    }
    return {
        "A class is out of range",
        "Check whether the labels count from 1, or use another value for “unlabelled”; only -100, and 255 "
        "in a mask, are ignored. If the class is real, raise workload.classes. Otherwise correct it."};
}

Wording wording_of(const Violation& violation) {
    const auto is = [&](Guard guard) { return violation.guard == name_of(guard); };
    if (is(Guard::Finite)) return of_finite(violation.context);
    if (is(Guard::Labels)) return of_labels(violation);
    if (is(Guard::Workers)) return of_workers(violation.context);
    if (is(Guard::Purity)) {
        return {"The source gave two answers",
                "A tier keeps the first answer, so later epochs lose this variation. Make the dataset return "
                "the stored sample, and move the randomness into the transform. If there is none, check "
                "whether something rewrites the file during the run."};
    }
    if (is(Guard::Determinism)) {
        return {"The transform gave two answers",
                "Its picks cannot be recomputed from their keys. Draw every random number from the key's "
                "generator, not from a global one, and keep no state from one call to the next."};
    }
    if (is(Guard::Divergence)) {
        return {
            "A row differs from the reference",
            "The fast transforms disagree with the plain ones. Run “feedscope doctor”, and try loader.device "
            "= "
            "\"cpu\". If the difference is only rounding, raise guards.tolerance; otherwise it is a fault "
            "of Feedscope or of the hardware."};
    }
    if (is(Guard::Integrity)) {
        return {
            "A cached block was damaged",
            "Nothing, if it happens once: the sample was read from the source again before the model saw "
            "it. If it recurs, check the disk that holds the cache, and what else writes to that folder."};
    }
    return {"A guard fired", "This release does not know that guard. Open the session in a newer Feedscope."};
}

}  // namespace

std::string headline_of(const Violation& violation) {
    return std::string(wording_of(violation).headline);
}

std::string advice_for(const Violation& violation, const RunInfo& run) {
    if (!run.offers().model && violation.guard == name_of(Guard::Finite)) {
        if (const std::string_view advice = advice_to_script(violation.context, run); !advice.empty())
            return std::string(advice);
    }
    return std::string(wording_of(violation).advice);
}

}  // namespace feedscope
