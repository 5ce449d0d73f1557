#include "feedscope/report/report_content.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/summary.h"
#include "feedscope/audit/audit.h"
#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/units.h"
#include "feedscope/history/recorded_pipeline.h"
#include "feedscope/history/traffic_figures.h"
#include "feedscope/pages/guards/audit_panel.h"
#include "feedscope/pages/guards/guard_advice.h"
#include "feedscope/pages/guards/guard_case.h"
#include "feedscope/pages/overview/occupancy_chart.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/text_table.h"

namespace feedscope {
namespace {

template <class Item, class Cells>
ReportTable table_of(Heading heading, std::vector<ListingColumn> columns, const std::vector<Item>& items,
                     Cells cells_of) {
    ReportTable table{{.heading = std::move(heading), .columns = std::move(columns)}};
    for (const Item& item : std::span(items).first(std::min(items.size(), kMostReportRows)))
        table.listing.rows.push_back({cells_of(item)});
    if (items.size() > kMostReportRows) {
        table.footnote = fmt::format("And {} more, which the JSON export lists.",
                                     format_count(static_cast<double>(items.size() - kMostReportRows)));
    }
    return table;
}

// A pair's stored thumbnail shows only its first answer, so the earliest pairs are drawn from their evidence.
std::vector<ReportPicture> pictures_of(const SessionReader& session, const Violation& violation,
                                       std::int64_t number, double tolerance) {
    constexpr std::int64_t kMostOpened = 20;
    constexpr int kSide = 96;
    std::vector<ReportPicture> pictures;
    if (number < kMostOpened) {
        for (const EvidencePicture& picture :
             open_case(session, violation, number, tolerance, kSide).pictures)
            pictures.push_back({picture.title, "bmp", picture.bmp});
    }
    if (pictures.size() > 1 || violation.thumbnail.empty()) return pictures;
    return {{"", "png", violation.thumbnail}};
}

double tolerance_of(const RunInfo& info) {
    try {
        return recorded_pipeline(info).guards.tolerance;
    } catch (const ConfigError&) {
        return GuardSettings().tolerance;
    }
}

// A listing that was made for the window, without its bars.
ReportTable table_of(Listing listing) {
    constexpr int kPixelsACharacter = 7;
    listing = without_bars(std::move(listing));
    listing.heading.legend.clear();
    for (ListingColumn& column : listing.columns) column.width /= kPixelsACharacter;
    const std::vector<ListingRow> rows = std::move(listing.rows);
    return table_of(listing.heading, listing.columns, rows, [](const ListingRow& row) { return row.cells; });
}

ReportTable advice(const Verdict& verdict, const RunInfo& info) {
    return table_of({"Advice", "with the pace predicted for warm epochs"},
                    {{"Change"}, {info.offers().pipeline ? "--set" : "In the DataLoader", 26}, {"Predicted"}},
                    verdict.advice, [](const Advice& each) {
                        return std::vector<Cell>{
                            {each.price.empty() ? each.change : each.change + ". " + each.price},
                            {each.set},
                            {each.gain}};
                    });
}

ReportTable remedies(const Summary& summary) {
    std::vector<std::pair<std::string, std::string>> kinds;
    for (const Violation& violation :
         std::span(summary.violations).first(std::min(summary.violations.size(), kMostReportRows))) {
        const std::string headline = headline_of(violation);
        if (std::none_of(kinds.begin(), kinds.end(),
                         [&](const auto& kind) { return kind.first == headline; }))
            kinds.emplace_back(headline, advice_for(violation, summary.info));
    }
    return table_of({"What to do"}, {{"Finding", 34}, {"Advice"}}, kinds, [](const auto& kind) {
        return std::vector<Cell>{{kind.first}, {kind.second}};
    });
}

ReportTable violations(const SessionReader& session, const Summary& summary, const std::string& caption,
                       bool pictures) {
    ReportTable table =
        table_of({"Violations", caption},
                 {{"Guard", 13},
                  {"Step", 7, true},
                  {"Time", 6, true},
                  {"Finding"},
                  {"Origin"},
                  {"Key", 12},
                  {"Evidence", 27}},
                 summary.violations, [](const Violation& violation) {
                     return std::vector<Cell>{{.text = violation.guard, .key = Ink::Violation},
                                              {format_count(violation.step)},
                                              {format_clock(violation.time_s)},
                                              {violation.message},
                                              {violation.origin.empty() ? "—" : violation.origin},
                                              {violation.key ? violation.key->to_string() : "—"},
                                              {"—"}};
                 });
    const double tolerance = tolerance_of(summary.info);
    for (std::int64_t row = 0; pictures && row < std::ssize(table.listing.rows); ++row)
        table.pictures.push_back(pictures_of(session, summary.violations[row], row, tolerance));
    return table;
}

ReportTable audit_table(const Audit& audit) {
    return table_of({"Audit", audit.text}, {{"Result", 12}, {"Finding"}, {"Details"}}, audit.findings,
                    [](const AuditFinding& finding) {
                        return std::vector<Cell>{
                            level_cell(finding),
                            {finding.title},
                            {finding.detail + (finding.advice.empty() ? "" : " ") + finding.advice}};
                    });
}

ReportTable epochs(const Summary& summary) {
    std::vector<ListingColumn> columns;
    for (const char* title :
         {"Epoch", "Steps", "Samples", "Seconds", "Samples/s", "Waiting", "Wait p50, ms", "Wait p99, ms",
          "Loss", summary.info.device == "emulated" ? "VRAM (emulated)" : "VRAM", "RAM", "Disk", "Source"}) {
        columns.push_back({title, 8, true});
    }
    const bool has_tiers = summary.info.offers().tiers;
    if (!has_tiers) columns.resize(columns.size() - kTiers.size());
    return table_of({"Epochs", has_tiers ? "the last four columns count the samples that each tier served"
                                         : "a DataLoader has no tiers, and its decoding counts as reading"},
                    columns, summary.epochs, [&](const EpochRecord& epoch) {
                        std::vector<Cell> cells{{format_count(epoch.epoch)},
                                                {format_count(epoch.steps)},
                                                {format_count(epoch.picks())},
                                                {format_figure(epoch.seconds)},
                                                {format_figure(epoch.picks_per_s)},
                                                {format_percent(epoch.wait_share) + "%"},
                                                {format_figure(epoch.wait_p50_ms)},
                                                {format_figure(epoch.wait_p99_ms)},
                                                {epoch.loss ? format_wide_figure(*epoch.loss) : "—"}};
                        if (!has_tiers) return cells;
                        for (const Tier tier : kTiers) {
                            const bool idle = tier != Tier::Source && summary.info.budget_bytes[tier] == 0 &&
                                              epoch.served[tier] == 0;
                            cells.push_back({idle ? "—" : format_count(epoch.served[tier])});
                        }
                        return cells;
                    });
}

ReportTable skipped(const Summary& summary) {
    return table_of(
        {"Skipped", format_counted(std::ssize(summary.skipped), "unreadable sample")},
        {{"Sample", 8, true}, {"Origin"}, {"Reason"}}, summary.skipped, [](const SkippedSample& sample) {
            return std::vector<Cell>{{fmt::to_string(sample.sample)}, {sample.origin}, {sample.reason}};
        });
}

ReportTable decisions(const Summary& summary) {
    return table_of({"Decisions", "what was chosen for this run, and why"},
                    {{"Step", 7, true}, {"About", 11}, {"Choice", 12}, {"Because"}}, summary.decisions,
                    [](const Decision& decision) {
                        return std::vector<Cell>{{format_count(decision.step)},
                                                 {decision.topic == "stage" ? "disk cache" : decision.topic},
                                                 {decision.choice},
                                                 {decision.reason}};
                    });
}

std::vector<std::pair<std::string, std::string>> machine(const Overview& overview) {
    const RunInfo& info = overview.info;
    std::string device = info.device;
    if (info.device != "cpu" && !info.device_model.empty()) device += " · " + info.device_model;
    if (info.device_memory_bytes > 0) device += " · " + format_bytes(info.device_memory_bytes);
    const std::string data = info.data_kind();

    return {{"Host", info.host},
            {"Processor", fmt::format("{} · {} usable", info.cpu_model, format_counted(info.cpus, "core"))},
            {"Device", device},
            {"Memory", overview.status.memory},
            {"Data",
             fmt::format("{} · {} {}",
                         info.is_uncounted() ? "an estimated " + format_counted(info.likely_samples, "sample")
                         : info.samples > 0  ? format_counted(info.samples, "sample")
                                             : "no length",
                         data, info.source_path)},
            {"Loader", fmt::format("batches of {} · {} · prefetch depth {}", info.batch_size,
                                   format_counted(overview.workers, "worker"), info.prefetch)},
            {"Set-up", format_figure(info.setup_seconds) + " s before the first epoch"},
            {"Versions", versions_text(info.feedscope_version, info.torch_version)}};
}

std::optional<Notice> ending_of(const Overview& overview) {
    if (!overview.notices.empty() && overview.notices.front().level == Notice::Level::Error)
        return overview.notices.front();
    if (overview.state.message.empty()) return std::nullopt;
    return Notice{.text = "The run was " + overview.state.message + "."};
}

// One rank that is out of step with the others must not cost the whole report.
Audit audit_or_why_not(std::span<const std::filesystem::path> sessions) {
    try {
        return audit_sessions({sessions.begin(), sessions.end()});
    } catch (const SessionError& error) {
        return {.text = fmt::format("There is no audit: {}.", error.what())};
    }
}

ReportTable problems_table(const Problems& problems, const RunInfo& info) {
    ReportTable table = table_of(problems_listing(problems, info));
    for (std::size_t row = 0; row < table.listing.rows.size(); ++row) {
        if (const std::string& advice = problems.found[row].advice; !advice.empty())
            table.listing.rows[row].cells.back().text += " " + advice;
    }
    table.listing.columns = {{"Level", 12}, {"Problem"}};
    table.footnote = fmt::to_string(fmt::join(problems.unchecked, " "));
    if (problems.found.empty()) table.listing.heading.caption = "None found. " + table.footnote;
    return table;
}

// Empty unless the view is of tokens.
std::string decoded_text(const ViewRecord& view) {
    constexpr std::size_t kLongestText = 600;
    const Json facts = Json::parse(view.facts, nullptr, false);
    std::string text;
    if (!facts.contains("text")) return text;
    for (const Json& run : facts["text"]) {
        if (!run.is_array() || run.size() != 3 || !run[0].is_string() || !run[2].is_number()) continue;
        text +=
            run[1] == "padding" ? fmt::format(" [padding × {}] ", run[2].dump()) : run[0].get<std::string>();
    }
    std::size_t end = std::min(text.size(), kLongestText);
    while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;  // of a character
    return text.substr(0, end) + (end < text.size() ? "…" : "");
}

ReportTable texts_table(ViewPanel panel) {
    std::erase_if(panel.views, [](const ViewRecord& view) { return decoded_text(view).empty(); });
    return table_of(panel.heading, {{"Key", 12}, {"Text"}}, panel.views, [](const ViewRecord& view) {
        return std::vector<Cell>{{view.key.to_string()}, {decoded_text(view)}};
    });
}

void add_settings(ReportContent& content) {
    const RunInfo& info = content.overview.info;
    content.settings_heading = {"Settings",
                                info.offers().pipeline ? "as a pipeline file" : "of the DataLoader"};
    if (info.offers().pipeline) content.settings = info.pipeline;
    for (const auto& [name, value] : dataloader_settings(info))
        content.settings += fmt::format("{}={}\n", name, value);
}

}  // namespace

std::string start_time(const RunInfo& info) {
    return fmt::format("{:%Y-%m-%d %H:%M} UTC", fmt::gmtime(static_cast<std::time_t>(info.started_at)));
}

ReportContent report_content(const std::filesystem::path& session, bool pictures) {
    return job_report_content({&session, 1}, pictures);
}

ReportContent job_report_content(std::span<const std::filesystem::path> sessions, bool pictures) {
    const std::optional<RankComparison> job =
        sessions.size() > 1 ? std::optional(compare_ranks(sessions)) : std::nullopt;
    const std::filesystem::path& session = job ? job->telling().file : sessions[0];
    const SessionReader reader(session);
    const Summary summary = summarize(reader);
    const Overview overview = OverviewFollower(session).refresh(reader);
    const Audit audit = audit_or_why_not(sessions);
    ReportContent content{
        .overview = overview,
        .byline = {overview.progress.steps, overview.status.setup, overview.status.events_lost,
                   start_time(overview.info)},
        .ending = ending_of(overview),
        .warnings = summary.warnings,
        .problems = problems_table(problems_in(sessions, audit), summary.info),
        .advice = advice(overview.verdict, summary.info),
        .top_lines = table_of(hotspots_listing(hotspots_of(reader, summary.info, summary.epochs))),
        .occupancy = occupancy_chart(summary.info, reader.occupancy()),
        .has_pictures = pictures,
        .texts = pictures ? texts_table(overview.views) : ReportTable(),
        .tables = {violations(reader, summary, overview.violations.latest.heading.caption, pictures)},
        .machine = machine(overview),
        .job = job};
    add_settings(content);
    if (job) {
        content.ranks = table_of(ranks_listing(*job));
        for (std::string& warning : violations_on_other_ranks(*job))
            content.warnings.push_back(std::move(warning));
    } else if (const std::vector siblings = siblings_of(session); !siblings.empty()) {
        content.overview.verdict.notes.push_back(mention_of_siblings(siblings));
    }
    if (!summary.violations.empty()) content.tables.push_back(remedies(summary));
    content.tables.push_back(audit_table(audit));
    const LoopFigures loop = loop_figures(reader);
    const BatchValues values = batch_values(reader, summary.epochs);
    for (ReportTable& table :
         std::array{epochs(summary), table_of(traffic_listing(summary.epochs)),
                    table_of(work_listing(loop.work)), table_of(fields_listing(values)),
                    table_of(tokens_listing(values)), table_of(phases_listing(loop.phases)),
                    table_of(pauses_listing(loop.pauses)), table_of(memory_listing(loop.memory)),
                    table_of(curves_listing(loop.curves)), skipped(summary), decisions(summary)}) {
        if (!table.listing.rows.empty()) content.tables.push_back(std::move(table));
    }
    return content;
}

}  // namespace feedscope
