#pragma once
#include <filesystem>
#include <string>

#include "feedscope/report/report_content.h"

namespace feedscope {

// A session as one page that needs no network and no scripts. Without `images` it holds no picture of
// the user's data. Throws SessionError.
std::string html_report(const std::filesystem::path& session, bool images);
std::string html_report(const ReportContent& report);

}  // namespace feedscope
