#pragma once
#include <filesystem>

#include "feedscope/pages/overview/overview.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope {

// A browser chokes on the tables of a run that went wrong at every step.
inline constexpr std::size_t kMostReportRows = 1000;

struct ReportPicture {
    std::string title;
    std::string format;  // "png" or "bmp"
    std::string bytes;
};

// A column's width is a hint in characters; only those without one wrap.
struct ReportTable {
    Listing listing;
    std::vector<std::vector<ReportPicture>>
        pictures;  // empty, or what takes the place of each row's last cell
    std::string footnote;
};

// What a report says, as HTML or as PDF.
struct ReportContent {
    Overview overview;
    std::vector<std::string> byline;  // follows the name and the state
    std::optional<Notice> ending;     // why the run did not finish
    std::vector<std::string> warnings;
    ReportTable problems;
    ReportTable advice;
    ReportTable top_lines;
    Chart occupancy;
    bool has_pictures = true;
    ReportTable texts;  // in place of the latest views, if those are of tokens
    std::vector<ReportTable> tables;
    std::vector<std::pair<std::string, std::string>> machine;
    Heading settings_heading;
    std::string settings;  // a pipeline file, or a DataLoader's arguments
    // If it is of several ranks, the rest is about the telling one, but for the audit.
    std::optional<RankComparison> job;
    ReportTable ranks;
};

// Both throw SessionError. `sessions` is one, or the ranks of one job.
ReportContent report_content(const std::filesystem::path& session, bool pictures);
ReportContent job_report_content(std::span<const std::filesystem::path> sessions, bool pictures);

std::string start_time(const RunInfo& info);

}  // namespace feedscope
