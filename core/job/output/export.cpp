#include "feedscope/output/export.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/history/recorded_pipeline.h"
#include "feedscope/report/chrome_trace.h"
#include "feedscope/report/comparison_report.h"
#include "feedscope/report/html_report.h"
#include "feedscope/report/steps_csv.h"
#include "feedscope/report/summary_json.h"
#include "feedscope/source/files/own_files.h"

namespace feedscope {
namespace {

enum class Format { Html, Json, Csv, Trace };

bool is_html(const std::filesystem::path& file) {
    const std::string name = lower_case(file.filename().string());
    return name.ends_with(".html") || name.ends_with(".htm");
}

Format format_of(const std::filesystem::path& file) {
    const std::string name = lower_case(file.filename().string());
    if (is_html(file)) return Format::Html;
    if (name.ends_with(".trace.json")) return Format::Trace;
    if (name.ends_with(".json")) return Format::Json;
    if (name.ends_with(".csv")) return Format::Csv;
    throw ConfigError(
        fmt::format("cannot write {}: a report is .html, .json (the summary), .csv (the steps) or "
                    ".trace.json (for Perfetto)",
                    file.string()));
}

using Sessions = std::span<const std::filesystem::path>;

std::string render(Sessions sessions, Format format, const ReportOptions& options) {
    if (format == Format::Html) return html_report(job_report_content(sessions, options.images));
    return format == Format::Json ? summary_json(summarize_job(sessions), sessions[0]) : steps_csv(sessions);
}

SourceSettings source_of(const RunInfo& info) {
    try {
        return !info.offers().pipeline ? SourceSettings{info.source_path} : recorded_pipeline(info).source;
    } catch (const ConfigError&) {
        return {info.source_path};
    }
}

// A trace is many times the size of its session, so it is not held in memory.
void write_trace(Sessions sessions, const OutputFile& file, const ReportOptions& options) {
    for (const std::filesystem::path& session : sessions) {
        if (!SessionReader(session).info().recorded)
            throw ConfigError(session.string() + " has no steps to trace, because run.record was false");
    }
    file.write([&](std::ostream& out) { write_chrome_trace(sessions, out, [&] { options.check_stop(); }); });
}

}  // namespace

void ReportOptions::check_stop() const {
    if (stop.stop_requested()) throw Error("the export was cancelled");
}

OutputRules rules_for_export(Sessions sessions, bool force) {
    OutputRules rules{force, {sessions.begin(), sessions.end()}};
    std::vector<SourceSettings> sources;
    for (const std::filesystem::path& session : sessions) {
        const RunInfo info = SessionReader(session).info();
        rules.inputs.emplace_back(info.script);
        if (const SourceSettings source = source_of(info); std::ranges::count(sources, source) == 0)
            sources.push_back(source);
    }
    rules.is_data = [sources](const std::filesystem::path& file) {
        return std::ranges::any_of(sources,
                                   [&](const SourceSettings& each) { return data_files_of(each)(file); });
    };
    return rules;
}

void check_report_name(const std::filesystem::path& file) {
    format_of(file);
}

void export_report(const std::filesystem::path& session, const std::filesystem::path& file,
                   const ReportOptions& options) {
    export_job_report({&session, 1}, file, options);
}

void export_job_report(Sessions sessions, const std::filesystem::path& file, const ReportOptions& options) {
    const Format format = format_of(file);
    // Only for its refusal of sessions that are not of one job.
    if (sessions.size() > 1) compare_ranks(sessions);
    const OutputRules rules = rules_for_export(sessions, options.force);
    check_output(file, rules);
    const SessionReader::Withholding withholding(!options.images);
    // Before there is a draft, which a program that quits after cancelling would leave behind.
    const std::string text = format == Format::Trace ? "" : render(sessions, format, options);
    options.check_stop();
    OutputFile output(file, rules,
                      format != Format::Csv && options.images ? Readers::Owner : Readers::Anyone);
    format == Format::Trace ? write_trace(sessions, output, options) : output.write(text);
    options.check_stop();
    output.publish();
}

void export_comparison(const Comparison& comparison, const std::filesystem::path& file, bool force) {
    if (!is_html(file))
        throw ConfigError(fmt::format("cannot write {}: a comparison's report is .html", file.string()));
    const std::array sessions{comparison.sides[0].session, comparison.sides[1].session};
    write_output(file, rules_for_export(sessions, force), Readers::Owner, comparison_html(comparison));
}

}  // namespace feedscope
