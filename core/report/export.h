#pragma once
#include <filesystem>

namespace feedscope {

struct ReportOptions {
    bool images = true;  // false leaves out every view and every picture of evidence
};

// Throws ConfigError unless the name ends as a report's does.
void check_report_name(const std::filesystem::path& file);

// Writes a session as .html, .json or .csv, by the file's extension. Throws Error.
void export_report(const std::filesystem::path& session, const std::filesystem::path& file,
                   const ReportOptions& options = {});

}  // namespace feedscope
