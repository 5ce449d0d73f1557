#include "feedscope/pages/guards/guard_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/pages/overview/overview.h"

namespace feedscope {
namespace {

using Grouping = ViolationFilter::Grouping;

constexpr int kLongestPictureSide = 512;

bool passes(const Violation& violation, const std::string& guard, const std::string& lower_text) {
    if (!guard.empty() && violation.guard != guard) return false;
    return lower_text.empty() ||
           lower_case(fmt::format("{}\n{}\n{}\n{}\nstep {}\nstep {}", violation.guard, violation.message,
                                  violation.origin, violation.key ? violation.key->to_string() : "",
                                  violation.step, format_count(violation.step)))
                   .find(lower_text) != std::string::npos;
}

std::string group_title(const Violation& violation, Grouping grouping, const std::string& source_path) {
    if (grouping == Grouping::None) return "";
    if (grouping == Grouping::Guard) return violation.guard;
    if (!violation.key) return violation.guard == name_of(Guard::Workers) ? "The workers" : "The model";
    const std::string origin = short_origin(violation.origin, source_path);
    if (grouping == Grouping::Sample) return fmt::format("Sample {} · {}", violation.key->sample, origin);
    return origin.ends_with(']') ? origin.substr(0, origin.rfind('[')) : origin;
}

// The first and the last few of `count` items, with `kept` and its neighbours, and a row for each gap.
template <class Add>
void abridge(Listing& listing, std::size_t count, std::size_t most, std::optional<std::size_t> kept,
             std::string_view noun, Add add) {
    constexpr std::size_t kNeighbours = 3;
    std::int64_t left_out = 0;
    for (std::size_t index = 0; index < count; ++index) {
        const bool is_near_kept = kept && index + kNeighbours >= *kept && index <= *kept + kNeighbours;
        if (index >= most / 2 && index + most / 2 < count && !is_near_kept) {
            ++left_out;
            continue;
        }
        if (left_out > 0) {
            listing.rows.push_back(
                {{{"… " + format_counted(std::exchange(left_out, 0), fmt::format("more {}", noun)),
                   Ink::Secondary}}});
        }
        add(index);
    }
}

std::optional<std::size_t> place_in(const std::vector<std::int64_t>& numbers, const GuardCase* open) {
    if (open == nullptr) return std::nullopt;
    const auto found = std::lower_bound(numbers.begin(), numbers.end(), open->number);
    if (found == numbers.end() || *found != open->number) return std::nullopt;
    return found - numbers.begin();
}

struct GuardFacts {
    bool is_on = true;
    std::string_view finds;
    std::string_view unit;  // of its checks
    std::string_view why_idle;
};

GuardFacts facts_of(Guard guard, const GuardSettings& settings, const RunInfo& info) {
    switch (guard) {
        case Guard::Finite:
            if (!info.offers().model) {
                return {settings.finite,
                        info.offers().batch_guards
                            ? "NaN and Inf in batches and in a logged loss"
                            : "NaN and Inf in a logged loss, and in the gradients of model=",
                        "step", "needs feedscope.log(loss=loss)"};
            }
            return {settings.finite, "NaN and Inf in batches, losses, gradients and weights", "step",
                    "no NaN is possible"};
        case Guard::Labels:
            return {settings.labels, "A class outside the model's range; a mask that is all ignored", "step",
                    info.offers().model ? "no label or mask" : "the model is the script's"};
        case Guard::Purity:
            return {settings.purity, "A source that gives two answers for one sample", "sample",
                    "no source read"};
        case Guard::Determinism:
            return {settings.determinism,
                    "A C++ or Python transform that gives two answers for the same keys", "step",
                    "no C++ or Python transform"};
        case Guard::Divergence:
            return {settings.divergence, "Fast transforms that disagree with the plain reference", "row",
                    "no row to recompute"};
        case Guard::Workers:
            return {true, "Workers that draw the same random numbers, or deliver the same samples", "pair",
                    info.watched.num_workers < 2 ? "fewer than two workers" : "no pair was compared"};
        case Guard::Integrity: break;
    }
    return {true, "A block of the disk cache that no longer matches its id", "block",
            info.budget_bytes[Tier::Disk] > 0 ? "no disk read" : "the disk tier is off"};
}

Listing list_guards(const SessionReader& session, const RunInfo& info, const GuardSettings& settings,
                    const PerGuard<std::int64_t>& fired, std::int64_t violations) {
    const bool at_length = violations == 0;
    const PerGuard<std::int64_t> checks = session.guard_checks();
    const bool is_live = session.state().is_live();
    Listing listing{
        {"Guards", info.guard_action == "stop" ? "a violation stops the run" : "violations are only logged"}};
    listing.columns = {{"", 96}, {}, {"", violations < 100 ? 48 : 80, true}};
    if (at_length) {
        listing.heading.title = is_live ? "No guard has fired so far" : "No guard fired";
        listing.columns = {{"Guard", 104}, {"Finds"}, {"What it did", 270}};
    }
    for (const Guard guard : kGuards) {
        // Of a watched loader only what it delivers can be seen, and only its workers have state of their
        // own.
        if (guard != Guard::Finite && (guard == Guard::Workers) == info.offers().batch_guards) continue;
        const GuardFacts facts = facts_of(guard, settings, info);
        Cell work{"checked " + format_counted(checks[guard], facts.unit)};
        if (!facts.is_on) {
            work = {fmt::format("off: guards.{} is false", name_of(guard)), Ink::Secondary};
            if (!at_length) work.text = "switched off";
        } else if (checks[guard] == 0) {
            work = {checks.sum() == 0 && session.epochs().empty()
                        ? "no step was taken"
                        : fmt::format("{}{}", at_length ? "nothing to check: " : "", facts.why_idle),
                    Ink::Secondary};
        }
        const Cell name{std::string(name_of(guard))};
        const Cell count = fired[guard] > 0 ? Cell{format_count(fired[guard]), Ink::Violation, Ink::Violation}
                                            : Cell{checks[guard] > 0 ? "0" : "—", Ink::Secondary};
        listing.rows.push_back({at_length
                                    ? std::vector{name, {std::string(facts.finds), Ink::Secondary}, work}
                                    : std::vector{name, work, count}});
    }
    return listing;
}

}  // namespace

GuardReport GuardLog::refresh(const ViolationFilter& filter, const Selection& selection) {
    const SessionReader session(session_);
    const RunInfo info = session.info();
    source_path_ = info.source_path;
    for (Violation& violation : session.violations(std::ssize(violations_))) {
        std::string().swap(violation.thumbnail);
        for (const Guard guard : kGuards) fired_[guard] += violation.guard == name_of(guard) ? 1 : 0;
        violations_.push_back(std::move(violation));
    }
    // A batch may be written after its violation.
    if (const auto kept = session.kept_steps(); std::exchange(kept_steps_, kept) != kept) open_.reset();
    sift(filter);
    const std::optional<std::int64_t> number = number_to_open(selection);
    if (number && (!open_ || open_->number != *number)) {
        open_ = std::make_shared<const GuardCase>(
            open_case(session, violations_[*number], *number, settings_.tolerance, kLongestPictureSide));
    }
    return {list_violations(selection),
            list_guards(session, info, settings_, fired_, std::ssize(violations_)), open_};
}

void GuardLog::sift(const ViolationFilter& filter) {
    if (std::exchange(filter_, filter) != filter) {
        sifted_ = matches_ = 0;
        groups_.clear();
        group_by_title_.clear();
    }
    const std::string text = lower_case(trimmed(filter.text));
    for (; sifted_ < std::ssize(violations_); ++sifted_) {
        const Violation& violation = violations_[sifted_];
        if (!passes(violation, filter.guard, text)) continue;
        const auto [group, is_new] = group_by_title_.try_emplace(
            group_title(violation, filter.grouping, source_path_), groups_.size());
        if (is_new) groups_.push_back({group->first});
        groups_[group->second].numbers.push_back(sifted_);
        ++matches_;
    }
}

std::optional<std::int64_t> GuardLog::number_to_open(const Selection& selection) const {
    if (violations_.empty()) return std::nullopt;
    if (selection.violation && *selection.violation < std::ssize(violations_)) return selection.violation;
    const auto found = std::find_if(violations_.begin(), violations_.end(), [&](const Violation& each) {
        return !selection.empty() && (!selection.steps || selection.steps->contains(each.step)) &&
               (!selection.sample || (each.key && each.key->sample == *selection.sample));
    });
    if (found != violations_.end()) return found - violations_.begin();
    return groups_.empty() ? 0 : groups_.front().numbers.front();
}

ListingRow GuardLog::row_of(std::int64_t number, const Selection& selection) const {
    const Violation& violation = violations_[number];
    std::string origin = short_origin(violation.origin, source_path_);
    if (origin.empty() && violation.key) origin = fmt::format("sample {}", violation.key->sample);
    if (origin.empty()) origin = violation.guard == name_of(Guard::Workers) ? "the DataLoader" : "the model";
    // A mark on a chart selects a violation without its pick, and its row must be marked all the same.
    return {.cells = {{.text = violation.message, .note = violation.guard + " · " + origin},
                      {.text = format_count(violation.step),
                       .ink = Ink::Accent,
                       .note = format_clock(violation.time_s)}},
            .link = Link{selection.violation == number ? selection : selection_of(violation, number)},
            .strong = filter_.grouping == Grouping::None && open_->number == number};
}

void GuardLog::list_members(Listing& listing, const Group& group, std::size_t most,
                            const Selection& selection) const {
    abridge(listing, group.numbers.size(), most, place_in(group.numbers, open_.get()), "violation",
            [&](std::size_t index) { listing.rows.push_back(row_of(group.numbers[index], selection)); });
}

// Only the group of the open violation is unfolded, so choosing a group unfolds it.
void GuardLog::list_groups(Listing& listing, const Selection& selection) const {
    std::optional<std::size_t> unfolded;
    for (std::size_t index = 0; index < groups_.size(); ++index) {
        if (place_in(groups_[index].numbers, open_.get())) unfolded = index;
    }
    abridge(listing, groups_.size(), kMostRows, unfolded, "group", [&](std::size_t index) {
        const Group& group = groups_[index];
        const std::int64_t first = group.numbers.front();
        ListingRow& row = listing.rows.emplace_back(
            ListingRow{.cells = {{.text = group.title, .key = Ink::Violation},
                                 {format_count(std::ssize(group.numbers)) + "×", Ink::Secondary}},
                       .strong = true});
        if (index == unfolded) return list_members(listing, group, kMostRowsInGroup, selection);
        row.link = {selection_of(violations_[first], first)};
    });
}

Listing GuardLog::list_violations(const Selection& selection) const {
    Listing listing{.heading = {"Violations", format_count(std::ssize(violations_))},
                    .why_empty = "No violation matches the filter.",
                    .columns = {{"Finding"}, {"Step", 76, true}}};
    std::string& caption = listing.heading.caption;
    if (matches_ < std::ssize(violations_)) caption = format_count(matches_) + " of " + caption;
    if (filter_.grouping != Grouping::None) {
        caption += " in " + format_counted(std::ssize(groups_), "group");
        list_groups(listing, selection);
    } else if (!groups_.empty()) {
        list_members(listing, groups_.front(), kMostRows, selection);
    }
    return listing;
}

}  // namespace feedscope
