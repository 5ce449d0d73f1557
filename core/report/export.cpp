#include "feedscope/report/export.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/report/html_report.h"
#include "feedscope/report/steps_csv.h"
#include "feedscope/report/summary_json.h"

namespace feedscope {
namespace {

enum class Format { Html, Json, Csv };

Format format_of(const std::filesystem::path& file) {
    const std::string extension = lower_case(file.extension().string());
    const bool is_trace = lower_case(file.stem().extension().string()) == ".trace";
    if (extension == ".html" || extension == ".htm") return Format::Html;
    if (extension == ".json" && !is_trace) return Format::Json;
    if (extension == ".csv") return Format::Csv;
    throw ConfigError(
        fmt::format("cannot write {}: a report is .html, .json (the summary) or .csv (the steps){}",
                    file.string(), is_trace ? ", not a trace" : ""));
}

std::string render(const std::filesystem::path& session, Format format, const ReportOptions& options) {
    if (format == Format::Html) return html_report(session, options.images);
    const SessionReader reader(session);
    return format == Format::Json ? summary_json(summarize(reader), session) : steps_csv(reader);
}

}  // namespace

void check_report_name(const std::filesystem::path& file) {
    format_of(file);
}

void export_report(const std::filesystem::path& session, const std::filesystem::path& file,
                   const ReportOptions& options) {
    std::error_code absent;
    if (std::filesystem::equivalent(session, file, absent)) {
        throw ConfigError(file.string() + " is the session itself; choose another name for the report");
    }
    const std::string report = render(session, format_of(file), options);
    make_folder(file.parent_path());
    write_file(file, report);
}

}  // namespace feedscope
