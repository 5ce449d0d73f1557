#include "feedscope/analysis/script_terms.h"

#include <fmt/format.h>

#include <filesystem>

#include "feedscope/base/units.h"
#include "feedscope/verdict/loop_figures.h"

namespace feedscope {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

// Those without a value are left out.
Listing listing_of(std::string title, const Facts& facts) {
    Listing listing{.heading = {std::move(title)}, .columns = {{"", 76}, {.is_number = true}}};
    for (const auto& [name, value] : facts) {
        if (value.empty()) continue;
        listing.rows.push_back({{{name, Ink::Secondary}, {value}}});
        listing.columns[0].width =
            std::max(listing.columns[0].width, 22 + 13 * static_cast<int>(name.size()) / 2);
    }
    return listing;
}

Facts loader_settings(const RunInfo& info) {
    Facts facts{{"Batch size", format_count(info.batch_size)},
                {"Most workers", format_count(info.workers)},
                {"Prefetch", format_count(info.prefetch)},
                {"Seed", fmt::to_string(info.seed)}};
    for (const Tier tier : kKeepingTiers) {
        const std::int64_t budget = info.budget_bytes[tier];
        facts.emplace_back(title_of(tier), budget > 0 ? format_bytes(budget) : "off");
    }
    return facts;
}

}  // namespace

bool needs_its_script(const RunInfo& info) {
    return info.is_watched() || (info.has_own_loop() && info.source_kind == "dataset");
}

std::string why_not_runnable(const RunInfo& info) {
    if (!needs_its_script(info)) return "";
    return fmt::format("Only its script can make this {}. Change the settings there, and run it again.",
                       info.is_watched() ? "DataLoader" : "Python dataset");
}

std::string script_name(const RunInfo& info) {
    const std::string name = std::filesystem::path(info.script).filename();
    return name.empty() ? "a script" : name;
}

std::string workload_title(const RunInfo& info) {
    return info.workload == "fixed" ? "simulated step" : info.workload;
}

std::string_view stage_name(Stage stage, bool is_watched) {
    constexpr PerStage<std::string_view> kNames{
        {"__getitem__", "decode", "Compose", "collate_fn", "pin_memory"}};
    return is_watched ? kNames[stage] : name_of(stage);
}

std::vector<Listing> script_settings(const RunInfo& info) {
    Facts script{{"File", info.script},
                 {"Data", info.source_path},
                 {"Samples", info.samples > 0 ? format_count(info.samples) : "not known"},
                 {"Device", info.device},
                 {"Rank", info.world_size > 1 ? fmt::format("{} of {}", info.rank, info.world_size) : ""},
                 {"PyTorch", info.torch_version}};
    if (!info.is_watched())
        return {listing_of("Script", script), listing_of("feedscope.Loader", loader_settings(info))};
    if (!info.watched.is_dataloader) {
        return {listing_of("Script", script),
                listing_of("Batches",
                           {{"From", info.watched.dataset}, {"Batch size", format_count(info.batch_size)}})};
    }
    // A narrow dock has room for a long name or a long value, but not for a column of each.
    Facts settings;
    for (const auto& [name, value] : dataloader_settings(info)) {
        if (name == "dataset" || name == "sampler") {
            script.emplace_back(name == "dataset" ? "Dataset" : "Sampler", value);
        } else if (name != "multiprocessing_context") {
            settings.emplace_back(name, value);
        } else if (value != "None") {
            settings.emplace_back("start method", value);
        }
    }
    return {listing_of("Script", script), listing_of("DataLoader", settings)};
}

}  // namespace feedscope
