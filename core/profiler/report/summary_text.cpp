#include "feedscope/report/summary_text.h"

#include <fmt/format.h>

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/units.h"
#include "feedscope/history/run_figures.h"
#include "feedscope/history/traffic_figures.h"
#include "feedscope/report/text_listing.h"
#include "feedscope/report/text_table.h"

namespace feedscope {
namespace {

std::string share(double part, double whole) {
    return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "-";
}

std::string epoch_table(const std::vector<EpochRecord>& epochs, bool has_tiers) {
    constexpr std::string_view kRow = "{:>5} {:>7} {:>8} {:>10} {:>8} {:>11} {:>7}{}\n";
    std::vector<std::string> cells;
    cells.reserve(kTiers.size());
    for (const Tier tier : kTiers) cells.emplace_back(title_of(tier));
    const auto tier_columns = [&] { return has_tiers ? fmt::format(" {:>7}", fmt::join(cells, " ")) : ""; };
    std::string table = fmt::format(kRow, "Epoch", "Steps", "Seconds", "Samples/s", "Waiting", "p99 wait",
                                    "Loss", tier_columns());
    for (const EpochRecord& epoch : epochs) {
        cells.clear();
        for (const Tier tier : kTiers) {
            cells.push_back(
                share(static_cast<double>(epoch.served[tier]), static_cast<double>(epoch.picks())));
        }
        table += fmt::format(kRow, epoch.epoch, format_count(static_cast<double>(epoch.steps)),
                             format_figure(epoch.seconds), format_figure(epoch.picks_per_s),
                             share(epoch.wait_share, 1), format_figure(epoch.wait_p99_ms) + " ms",
                             epoch.loss ? format_wide_figure(*epoch.loss) : "-", tier_columns());
    }
    return table;
}

std::string advice_lines(const Verdict& verdict, const RunInfo& info) {
    std::string text;
    for (const std::string& note : verdict.notes) text += note + '\n';
    if (!verdict.advice.empty()) text += "\nAdvice, with the pace predicted for warm epochs:\n";
    for (const Advice& advice : verdict.advice) {
        text +=
            fmt::format("  {}{:<24} {}\n", info.offers().pipeline ? "--set " : "", advice.set, advice.gain);
        if (!advice.price.empty()) text += fmt::format("    {}\n", advice.price);
        // It is no argument of a DataLoader.
        if (advice.set.starts_with("loader=")) text += fmt::format("    That is, {}.\n", advice.change);
    }
    return text;
}

// The innermost frames, and before them the user's own line if it lies further out.
std::string stack_lines(const Stack& stack) {
    constexpr std::ptrdiff_t kMostFrames = 4;
    if (stack.size() < 2) return {};
    std::string text;
    bool has_gap = false;
    for (const Frame& frame : stack) {
        const bool is_telling = &frame == telling_frame(stack);
        const bool is_shown = is_telling || &stack.back() - &frame < kMostFrames;
        if (is_shown) text += fmt::format("{:>12} {}\n", is_telling ? ">" : "", place_of(frame));
        if (!std::exchange(has_gap, !is_shown) && !is_shown) text += fmt::format("{:>12} ...\n", "");
    }
    return text;
}

std::string problem_lines(const Problems& problems, const RunInfo& info) {
    if (problems.found.empty()) return {};
    std::string text = format_counted(std::ssize(problems.found), "problem") + ":\n";
    for (const Problem& problem : problems.found) {
        text += fmt::format("  {:<8} {}\n", name_of(problem.level), text_of(problem, info.source_path));
        text += stack_lines(problem.stack);
        if (!problem.advice.empty()) text += fmt::format("  {:<8} {}\n", "", problem.advice);
    }
    return text + '\n';
}

std::string tier_line(const Summary& summary) {
    std::vector<std::string> tiers;
    for (const Tier tier : kKeepingTiers) {
        const std::int64_t budget = summary.info.budget_bytes[tier];
        std::string use =
            budget == 0 ? "off" : format_bytes(summary.peak_bytes[tier]) + " of " + format_bytes(budget);
        if (tier == Tier::Vram && summary.info.device == "cpu") use = "no CUDA device in use";
        if (tier == Tier::Vram && summary.info.device == "emulated") use += " (emulated)";
        if (const std::int64_t bytes = summary.info.download_bytes; tier == Tier::Disk && bytes > 0) {
            const std::string downloads = format_bytes(bytes) + " set aside for downloads";
            use = budget > 0 ? fmt::format("{}, and {}", use, downloads) : downloads;
        }
        tiers.push_back(fmt::format("{}: {}", title_of(tier), use));
    }
    if (const std::int64_t budget = summary.info.pinned_budget_bytes; budget > 0)
        tiers.push_back(
            fmt::format("Pinned: {} of {}", format_bytes(summary.peak_pinned_bytes), format_bytes(budget)));
    return fmt::format("Peak use. {}\n", fmt::join(tiers, "; "));
}

std::string setup_lines(const RunInfo& info, std::span<const EpochRecord> epochs) {
    const std::string samples =
        info.is_uncounted() ? "An estimated " + format_counted(info.likely_samples, "sample")
        : info.samples > 0 || !info.has_own_loop() ? format_counted(info.samples, "sample")
                                                   : "A dataset without a length";
    const std::string loop =
        info.has_own_loop() && !info.script.empty() ? info.script : "workload: " + workload_title(info);
    const std::string first =
        fmt::format("{}, {}, on {} ({})", samples, loop, info.device, info.device_model);
    if (!info.is_watched()) return fmt::format("{}, {}\n", first, workers_text(info, epochs));
    if (!info.watched.is_dataloader)
        return fmt::format("Batches of {} from {}, {}, on {} ({})\n", info.batch_size, info.watched.dataset,
                           loop, info.device, info.device_model);
    std::vector<std::string> settings;
    for (const auto& [name, value] : dataloader_settings(info))
        settings.push_back(fmt::format("{}={}", name, value));
    return fmt::format("{}\nDataLoader({})\n", first, fmt::join(settings, ", "));
}

std::string loop_tables(const Summary& summary) {
    const LoopFigures& loop = summary.loop;
    std::string text;
    for (const Listing& listing :
         {traffic_listing(summary.epochs), hotspots_listing(summary.hotspots), work_listing(loop.work),
          fields_listing(summary.values), tokens_listing(summary.values), phases_listing(loop.phases),
          pauses_listing(loop.pauses), memory_listing(loop.memory), curves_listing(loop.curves)}) {
        if (!listing.rows.empty()) text += '\n' + text_table(listing);
    }
    return text;
}

}  // namespace

std::string summary_text(const Summary& summary) {
    const auto& [info, state, verdict, epochs, peaks, pinned, violations, skipped, warnings, decisions, trial,
                 loop, hotspots, values, problems, job, siblings] = summary;
    std::string text = problem_lines(problems, info);
    if (job) {
        text += fmt::format("{}\n\n{}\nThe rest is about rank {}.\n\n", job->text,
                            text_table(ranks_listing(*job)), info.rank);
    }
    text += fmt::format("{}: {}{}{}\n", info.name, name_of(state.status), state.message.empty() ? "" : ": ",
                        state.message);
    text += setup_lines(info, epochs);
    for (const Decision& decision : decisions) {
        if (decision.topic == Decision::kData) text += "Data: " + decision.reason + '\n';
    }
    text += '\n';
    if (trial) text += trial->to_string() + "\n\n";
    text += verdict.text + '\n';
    if (!epochs.empty())
        text += fmt::format("{}\n{}\n{}\n{}", verdict.detail, advice_lines(verdict, info),
                            epoch_table(epochs, info.offers().tiers),
                            info.offers().tiers ? tier_line(summary) : "");
    if (const RunFigures all = run_figures(epochs); all.epochs.size() > 1)
        text += fmt::format("In {}: {} samples/s, waiting {}%.\n", all.scope(),
                            format_figure(all.pace.picks_per_s), format_percent(all.pace.wait_share));
    for (const std::string& sentence : problems.unchecked) text += sentence + '\n';
    if (const Decision mode = standing_decision(decisions, "mode"); !mode.choice.empty())
        text += fmt::format("Mode: {}, because {}.\n", mode.choice, mode.reason);
    if (const Decision keep = standing_decision(decisions, "keep"); !keep.choice.empty())
        text += fmt::format("Samples are kept {}, because {}.\n", keep.choice, keep.reason);
    if (info.world_size > 1) {
        text += fmt::format("Rank {} of {}. Samples left over in each epoch: {}.\n", info.rank,
                            info.world_size, format_count(static_cast<double>(info.left_over)));
    }
    if (!siblings.empty()) text += mention_of_siblings(siblings) + '\n';
    if (state.events_lost > 0) text += format_counted(state.events_lost, "event") + " lost\n";
    text += loop_tables(summary);

    text += listing(violations, "violation", [](const Violation& violation) {
        const std::string where =
            violation.key ? fmt::format(" (key {}, {})", violation.key->to_string(), violation.origin) : "";
        return fmt::format("step {}, {} guard: {}{}", violation.step, violation.guard, violation.message,
                           where);
    });
    text += listing(skipped, "skipped sample",
                    [](const SkippedSample& sample) { return sample.origin + ": " + sample.reason; });
    return text + listing(warnings, "warning", [](const std::string& warning) { return warning; });
}

}  // namespace feedscope
