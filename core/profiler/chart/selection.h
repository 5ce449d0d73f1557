#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "feedscope/pick/pick_key.h"
#include "feedscope/trace/stack.h"

namespace feedscope {

struct StepRange {
    std::int64_t first = 0;
    std::int64_t last = 0;

    bool contains(std::int64_t step) const { return first <= step && step <= last; }
    bool operator==(const StepRange&) const = default;
};

// What the user is looking at, from the outside in. Any part may be missing.
struct Selection {
    std::optional<StepRange> steps;
    std::optional<std::int64_t> sample;     // set whenever `pick` is
    std::optional<PickKey> pick;            // if there is a step too, it delivered this pick
    std::optional<std::int64_t> violation;  // its number in the session
    Stack stack;                            // of a problem

    static Selection of_steps(std::int64_t first, std::int64_t last) { return {StepRange{first, last}}; }
    static Selection of_step(std::int64_t step) { return of_steps(step, step); }
    static Selection of_sample(std::int64_t sample, std::optional<std::int64_t> step = {});
    static Selection of_pick(const PickKey& key, std::optional<std::int64_t> step = {});

    // If it is a single one.
    std::optional<std::int64_t> step() const;
    bool empty() const { return *this == Selection(); }
    std::string to_string() const;  // "step 746 › pick 376:1:2"

    bool operator==(const Selection&) const = default;
};

enum class PageId : std::uint8_t {
    Overview,
    Timeline,
    Tiers,
    Latency,
    Views,
    Guards,
    Data,
    WhatIf,
    Compare,
    Code
};

// Where a click leads. Without a page, the user stays on theirs.
struct Link {
    Selection selection;
    std::optional<PageId> page;

    bool operator==(const Link&) const = default;
};

}  // namespace feedscope
