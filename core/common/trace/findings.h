#pragma once
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedscope/base/enum_array.h"
#include "feedscope/block/tensor_block.h"
#include "feedscope/pick/pick_key.h"

// What a run has to say besides its figures. Steps count from 0 through the whole run.
namespace feedscope {

enum class Guard : std::uint8_t { Finite, Labels, Purity, Determinism, Divergence, Integrity, Workers };

inline constexpr std::array kGuards{Guard::Finite,     Guard::Labels,    Guard::Purity, Guard::Determinism,
                                    Guard::Divergence, Guard::Integrity, Guard::Workers};

template <class Value>
using PerGuard = EnumArray<Guard, Value, kGuards.size()>;

constexpr std::string_view name_of(Guard guard) {
    return PerGuard<std::string_view>{
        {"finite", "labels", "purity", "determinism", "divergence", "integrity", "workers"}}[guard];
}

struct Violation {
    std::string guard;    // the name of a Guard
    std::string context;  // where it looked: "batch", "loss", "gradients", "weights", "source", and so on
    std::int64_t step = 0;
    std::int64_t epoch = 0;
    double time_s = 0;
    std::string message;

    // Where known.
    std::optional<PickKey> key;
    std::string origin;
    std::string field;                    // or a parameter's name
    std::optional<std::int64_t> element;  // flat index within the row
    // The offending row. With the attribute kPair it is two rows that should agree, and that says which.
    std::optional<TensorBlock> evidence;
    std::string evidence_cid;  // set in place of `evidence` when a session lists its violations
    std::string thumbnail;     // the evidence as a PNG file, NaN and Inf in red

    static constexpr const char* kPair = "pair";

    // A damaged block is replaced before anything sees it, so it is no reason to stop.
    bool was_healed() const { return guard == "integrity"; }
    // "the finite guard fired at step 3: NaN in data[5], from x.npy[17]"
    std::string sentence() const {
        return "the " + guard + " guard fired at step " + std::to_string(step) + ": " + message +
               (origin.empty() ? "" : ", from " + origin);
    }
};

// Something that was chosen for the user, and why.
struct Decision {
    // The topic of how the source is read. The reason says it all, and may quote the data.
    static constexpr std::string_view kData = "data";

    std::string topic;  // such as "mode", "policy", "vram", "prefetch", "stage" or "dataset"
    std::string choice;
    std::string reason;
    std::int64_t step = 0;
};

struct Findings {
    std::vector<Violation> violations;
    std::vector<std::string> warnings;
    std::vector<Decision> decisions;
    // How often each guard looked: at a sample for purity, a row for divergence, a block for integrity, a
    // pair of a watched loader's workers for workers, and otherwise a step.
    PerGuard<std::int64_t> checks;

    // Leaves `later` empty.
    void take_from(Findings& later) {
        const auto move = [](auto& from, auto& to) {
            std::move(from.begin(), from.end(), std::back_inserter(to));
            from.clear();
        };
        move(later.violations, violations);
        move(later.warnings, warnings);
        move(later.decisions, decisions);
        for (const Guard guard : kGuards) checks[guard] += std::exchange(later.checks[guard], 0);
    }
};

}  // namespace feedscope
