#include "feedscope/inspect/sample_inspection.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/text.h"
#include "feedscope/history/deliveries.h"
#include "feedscope/history/epoch_index.h"

namespace feedscope {
namespace {

constexpr std::int64_t kEpochsEachSide = 2;
constexpr std::int64_t kMostPicksListed = 12;

std::string why_missed(MissReason reason) {
    switch (reason) {
        case MissReason::FirstUse: return "It missed the cache because no tier had been given it yet.";
        case MissReason::Evicted:
            return "It missed the cache because it had been evicted to make room for another sample. A "
                   "larger budget would keep it.";
        case MissReason::NoRoom:
            return "It missed the cache because the tiers had no room when it was last read. A larger budget "
                   "would keep it.";
        case MissReason::TooLarge: return "It missed the cache because it is larger than any tier's budget.";
        case MissReason::TierOff: return "It came from the source because every tier is off.";
        case MissReason::None: break;
    }
    return "";
}

Cell server_of(const PickTrace& pick, const RunInfo& info) {
    const bool is_emulated = pick.served == Tier::Vram && info.device == "emulated";
    return {.text = fmt::format("{}{}", title_of(pick.served), is_emulated ? ", emulated" : ""),
            .key = ink_of(pick.served)};
}

InspectorSection delivery_section(const Delivery& delivery, const RunInfo& info) {
    const PickTrace& pick = delivery.pick;
    InspectorSection section =
        facts_section("", {fact("Delivered",
                                {fmt::format("step {}, row {}",
                                             format_count(static_cast<double>(delivery.step)), delivery.row)},
                                Link{Selection::of_step(delivery.step)})});
    if (!info.offers().own_stages) {
        section.listing.rows.push_back(fact("__getitem__", {format_figure(pick.read_us / 1000.0) + " ms"}));
        section.listing.columns[0].width = 92;
        return section;
    }
    section.listing.rows.push_back(fact("Served by", server_of(pick, info)));
    if (pick.served != Tier::Source) return section;
    section.listing.rows.push_back(fact("Missed", {lower_case(title_of(pick.miss))}));
    section.listing.rows.push_back(fact("Read", {format_figure(pick.read_us / 1000.0) + " ms"}));
    section.listing.rows.push_back(fact("Decode", {format_figure(pick.decode_us / 1000.0) + " ms"}));
    return section;
}

void add_facts(std::vector<ListingRow>& rows, const SampleCard& card, const std::string& source_path) {
    rows.push_back(fact(
        "File", {card.origin.empty() ? "unknown without the data" : short_origin(card.origin, source_path)}));
    if (!card.label.empty()) rows.push_back(fact("Label", {card.label}));
    if (card.type.empty()) return;
    rows.push_back(fact("Stored as", {card.type}));
    rows.push_back(fact("Size", {format_bytes(card.bytes)}));
}

// Those around `step`, if there are too many.
InspectorSection picks_section(std::span<const Delivery> deliveries, std::int64_t step, const RunInfo& info) {
    InspectorSection section{{.heading = {"Its picks", info.offers().tiers ? "key · step · served by"
                                                                           : "key · step · __getitem__"},
                              .columns = {{"", 96}, {"", 56, true}, {}}}};
    if (deliveries.empty()) section.text = "None was recorded in these epochs.";
    const auto before = std::count_if(deliveries.begin(), deliveries.end(),
                                      [&](const Delivery& each) { return each.step < step; });
    const std::int64_t listed = std::min<std::int64_t>(std::ssize(deliveries), kMostPicksListed);
    for (const Delivery& each : deliveries.subspan(
             std::clamp<std::int64_t>(before - listed / 2, 0, std::ssize(deliveries) - listed), listed)) {
        Cell server = server_of(each.pick, info);
        if (each.pick.served == Tier::Source) server.text = lower_case(title_of(each.pick.miss));
        if (!info.offers().tiers) server = {format_figure(each.pick.read_us / 1000.0) + " ms"};
        section.listing.rows.push_back(
            {{{each.key.to_string(), Ink::Accent}, {format_count(static_cast<double>(each.step))}, server},
             Link{Selection::of_pick(each.key, each.step)}});
    }
    return section;
}

}  // namespace

Inspection inspect_sample(const SessionReader* session, const SampleCard& card, const Selection& selection,
                          PageId page) {
    const std::int64_t sample = selection.sample.value_or(0);
    const std::optional<PickKey>& key = selection.pick;
    Inspection inspection{
        key ? "Pick " + key->to_string() : fmt::format("Sample {}", sample),
        key ? fmt::format("Sample {} · repeat {} · epoch {}", sample, key->repeat, key->epoch) : ""};
    inspection.sections = {facts_section("", {})};
    if (session == nullptr) {
        if (!card.origin.empty()) add_facts(inspection.sections[0].listing.rows, card, "");
        return inspection;
    }

    const RunInfo info = session->info();
    const EpochIndex epochs(session->epochs());
    const std::int64_t epoch =
        key ? static_cast<std::int64_t>(std::min<std::uint64_t>(key->epoch, epochs.highest() + 1))
            : epochs.epoch_of(selection.step().value_or(session->step_count() - 1));
    const std::vector<Delivery> deliveries =
        deliveries_of(*session, sample, epoch - kEpochsEachSide, epoch + kEpochsEachSide + 1);
    // A sampler may give one key twice.
    auto delivery = std::find_if(deliveries.begin(), deliveries.end(), [&](const Delivery& each) {
        return each.key == key && each.step == selection.step();
    });
    if (delivery == deliveries.end())
        delivery = std::find_if(deliveries.begin(), deliveries.end(),
                                [&](const Delivery& each) { return each.key == key; });
    if (delivery != deliveries.end()) {
        inspection.sections = {delivery_section(*delivery, info)};
        inspection.sentence = !info.offers().own_stages
                                  ? "Its time in __getitem__ has reading, decoding and any "
                                    "transforms; decoding is not known apart."
                                  : why_missed(delivery->pick.miss);
    } else if (key) {
        inspection.sentence = session->state().is_live() ? "It has not been delivered so far."
                                                         : "The session records no delivery of it.";
    }
    add_facts(inspection.sections[0].listing.rows, card, info.source_path);
    const bool has_indices = info.offers().indices;
    if (!has_indices)
        inspection.sections[0].text =
            "This dataset gives no indices, so the number is only a place in the epoch.";
    if (page == PageId::Views) return inspection;

    const std::int64_t near =
        selection.step().value_or(epochs.steps_of(epoch).value_or(StepRange{session->step_count()}).first);
    if (has_indices) inspection.sections.push_back(picks_section(deliveries, near, info));
    inspection.commands.push_back({"Show views", {selection, PageId::Views}});
    return inspection;
}

}  // namespace feedscope
