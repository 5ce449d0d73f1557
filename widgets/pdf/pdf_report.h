#pragma once
#include <filesystem>

#include "feedscope/output/export.h"

namespace feedscope {

// The HTML report's story on A4 pages, of one session or the ranks of one job. Any thread may call it. Throws
// Error.
void exportPdf(std::span<const std::filesystem::path> sessions, const std::filesystem::path& file,
               const ReportOptions& options);

}  // namespace feedscope
