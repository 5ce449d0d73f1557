#pragma once
#include <filesystem>

#include "feedscope/report/export.h"

namespace feedscope {

// The HTML report's story on A4 pages. Any thread may call it. Throws Error.
void exportPdf(const std::filesystem::path& session, const std::filesystem::path& file,
               const ReportOptions& options);

}  // namespace feedscope
