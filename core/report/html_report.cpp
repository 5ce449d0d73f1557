#include "feedscope/report/html_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/overview.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/base/units.h"
#include "feedscope/report/html_parts.h"

namespace feedscope {
namespace {

using namespace html;

std::string picture(std::string_view format, std::string_view bytes, std::string_view description) {
    return fmt::format(R"(<img src="{0}" alt="{1}" title="{1}">)", picture_uri(format, bytes),
                       escape_html(description));
}

std::string masthead(const Overview& overview) {
    const StatusLine& status = overview.status;
    std::string html =
        element("div", "masthead",
                text("h1", "", overview.info.name) +
                    fmt::format(R"(<span><i class="key round" style="color:{}"></i>{}</span>)",
                                css_colour(status.ink), escape_html(status.state)) +
                    text("span", "", overview.progress.steps) + text("span", "", status.setup) +
                    text("span", "", status.events_lost) + text("span", "", start_time(overview.info)));
    if (!overview.notices.empty() && overview.notices.front().level == Notice::Level::Error) {
        const Notice& error = overview.notices.front();
        html += element("p", "notice error", text("b", "", error.title) + " " + escape_html(error.text));
    } else if (!overview.state.message.empty()) {
        html += text("p", "notice", "The run was " + overview.state.message + ".");
    }
    return html;
}

std::string figures(const Overview& overview) {
    std::string html;
    for (const Figure& figure : overview.figures) {
        html += section({figure.title, figure.scope},
                        fmt::format(R"(<p class="figure" title="{}">{}{}{}</p>)", escape_html(figure.meaning),
                                    text("b", "", figure.value), text("span", "", figure.unit),
                                    text("span", "was", figure.was)));
    }
    return element("div", "row", html);
}

std::string tiers(const TierPanel& panel) {
    std::string html;
    for (const Gauge& gauge : panel.gauges) {
        const std::string bar =
            gauge.fill ? fmt::format(R"(<div class="bar"><i style="width:{:.1f}%;background:{}"></i></div>)",
                                     *gauge.fill * 100, css_colour(ink_of(gauge.tier)))
                       : "";
        html += fmt::format(R"(<div class="gauge" title="{}">{}{}{}{}</div>)", escape_html(gauge.hover),
                            text("b", "", title_of(gauge.tier)), text("span", "", gauge.usage), bar,
                            text("b", "served", gauge.served));
    }
    return section(panel.heading, html, panel.served_caption);
}

std::string views(const ViewPanel& panel, bool images) {
    if (panel.views.empty()) return section(panel.heading, text("p", "empty", panel.why_empty));
    std::string html;
    for (const ViewRecord& view : panel.views) {
        const std::string about = fmt::format("{}, served by {}", view.origin, title_of(view.served));
        html += element("figure", "",
                        (images ? picture(view.format, view.thumbnail, about) : "") +
                            element("figcaption", "", swatch(ink_of(view.served)) + view.key.to_string()));
    }
    return section(panel.heading, element("div", "views", html) +
                                      (images ? "" : text("p", "empty", "This report leaves pictures out.")));
}

std::string violations(const Summary& summary, const ViolationPanel& panel, bool images) {
    const Heading heading{"Violations", panel.latest.heading.caption};
    if (summary.violations.empty()) return section(heading, "");
    const auto cells = [&](const Violation& violation) {
        const bool shown = images && !violation.thumbnail.empty();
        return element("td", "whole", swatch(Ink::Violation) + escape_html(violation.guard)) +
               text("td", "number", format_count(static_cast<double>(violation.step))) +
               text("td", "number", format_clock(violation.time_s)) + text("td", "", violation.message) +
               text("td", "", violation.origin.empty() ? "—" : violation.origin) +
               text("td", "whole", violation.key ? violation.key->to_string() : "—") +
               element("td", "",
                       shown ? picture("png", violation.thumbnail, "The row, with NaN and Inf in red") : "—");
    };
    return section(heading, table(head({"Guard", "Step#", "Time#", "Finding", "Origin", "Key", "Evidence"}),
                                  summary.violations, cells));
}

std::string epochs(const Summary& summary) {
    if (summary.epochs.empty()) return "";
    const auto cells = [&](const EpochRecord& epoch) {
        const auto count = [](std::int64_t number) { return format_count(static_cast<double>(number)); };
        std::string html;
        for (const std::string& value :
             {count(epoch.epoch), count(epoch.steps), count(epoch.picks()), format_figure(epoch.seconds),
              format_count(epoch.picks_per_s), format_percent(epoch.wait_share) + "%",
              format_figure(epoch.wait_p50_ms), format_figure(epoch.wait_p99_ms),
              epoch.loss ? format_wide_figure(*epoch.loss) : "—"}) {
            html += text("td", "number", value);
        }
        for (const Tier tier : kTiers) {
            const bool idle =
                tier != Tier::Source && summary.info.budget_bytes[tier] == 0 && epoch.served[tier] == 0;
            html += text("td", "number", idle ? "—" : count(epoch.served[tier]));
        }
        return html;
    };
    return section({"Epochs", "the last four columns count the picks that each tier served"},
                   table(head({"Epoch#", "Steps#", "Picks#", "Seconds#", "Picks/s#", "Waiting#",
                               "Wait p50, ms#", "Wait p99, ms#", "Loss#",
                               summary.info.device == "emulated" ? "VRAM (emulated)#" : "VRAM#", "RAM#",
                               "Disk#", "Source#"}),
                         summary.epochs, cells));
}

std::string skipped(const Summary& summary) {
    if (summary.skipped.empty()) return "";
    const auto cells = [](const SkippedSample& sample) {
        return text("td", "number", fmt::to_string(sample.sample)) + text("td", "", sample.origin) +
               text("td", "", sample.reason);
    };
    return section({"Skipped", format_counted(std::ssize(summary.skipped), "unreadable sample")},
                   table(head({"Sample#", "Origin", "Reason"}), summary.skipped, cells));
}

std::string decisions(const Summary& summary) {
    if (summary.decisions.empty()) return "";
    const auto cells = [](const Decision& decision) {
        return text("td", "number", format_count(static_cast<double>(decision.step))) +
               text("td", "whole", decision.topic) + text("td", "whole", decision.choice) +
               text("td", "", decision.reason);
    };
    return section({"Decisions", "what was chosen for this run, and why"},
                   table(head({"Step#", "About", "Choice", "Because"}), summary.decisions, cells));
}

std::string machine(const Overview& overview) {
    const RunInfo& info = overview.info;
    std::string device = info.device;
    if (info.device != "cpu" && !info.device_model.empty()) device += " · " + info.device_model;
    if (info.device_memory_bytes > 0) device += " · " + format_bytes(info.device_memory_bytes);
    const std::initializer_list<std::pair<std::string_view, std::string>> facts{
        {"Host", info.host},
        {"Processor", fmt::format("{} · {} usable", info.cpu_model, format_counted(info.cpus, "core"))},
        {"Device", device},
        {"Memory", overview.status.memory},
        {"Data", fmt::format("{} · {} {}", format_counted(info.samples, "sample"), info.source_kind,
                             info.source_path)},
        {"Loader", fmt::format("batches of {} · {} · prefetch depth {}", info.batch_size,
                               format_counted(info.workers, "worker"), info.prefetch)},
        {"Set-up", format_figure(info.setup_seconds) + " s before the first epoch"},
        {"Versions", fmt::format("Feedscope {} · LibTorch {}", info.feedscope_version, info.torch_version)}};
    std::string html;
    for (const auto& [name, value] : facts) html += text("dt", "", name) + text("dd", "", value);
    return section({"Machine"}, element("dl", "", html));
}

}  // namespace

std::string html_report(const std::filesystem::path& session, bool images) {
    Summary summary;
    Overview overview;
    Chart occupancy;
    {
        const SessionReader reader(session);
        summary = summarize(reader);
        overview = OverviewFollower(session).refresh(reader);
        occupancy = occupancy_chart(summary.info, reader.occupancy());
    }
    const StepCharts& charts = overview.charts;
    const std::string body =
        masthead(overview) + warnings(summary.warnings) +
        verdict(overview.verdict_ink, overview.verdict.text, overview.verdict.detail) + figures(overview) +
        chart(charts.steps, "tall") + chart(charts.loss, "low") +
        element("div", "row",
                tiers(overview.tiers) + chart(charts.latency, "labelled") + chart(charts.queue, "low")) +
        chart(occupancy, "low") + views(overview.views, images) +
        violations(summary, overview.violations, images) + epochs(summary) + skipped(summary) +
        decisions(summary) +
        element("div", "row",
                section({"Settings", "as a pipeline file"}, text("pre", "", summary.info.pipeline)) +
                    machine(overview));

    return page(summary.info.name, body);
}

}  // namespace feedscope
