#pragma once
#include <filesystem>
#include <span>
#include <stop_token>

#include "feedscope/base/output_file.h"

namespace feedscope {

struct Comparison;

struct ReportOptions {
    bool images = true;  // false leaves out every picture, name and value from the data
    bool force = false;
    std::stop_token stop;  // once it is asked to, an export writes nothing

    // Throws Error if it has been.
    void check_stop() const;
};

// Throws ConfigError unless the name ends as a report's does.
void check_report_name(const std::filesystem::path& file);

// They spare these sessions, their scripts and their data. Throws SessionError.
OutputRules rules_for_export(std::span<const std::filesystem::path> sessions, bool force);

// Writes a session as .html, .json, .csv or .trace.json, by the file's extension. Throws Error.
void export_report(const std::filesystem::path& session, const std::filesystem::path& file,
                   const ReportOptions& options = {});

// The same for one session or the ranks of one job. The page and the summary then compare the ranks and
// describe the telling one; the steps and the trace have them all.
void export_job_report(std::span<const std::filesystem::path> sessions, const std::filesystem::path& file,
                       const ReportOptions& options = {});

// As .html. Throws Error.
void export_comparison(const Comparison& comparison, const std::filesystem::path& file, bool force);

}  // namespace feedscope
