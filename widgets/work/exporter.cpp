#include "widgets/work/exporter.h"

#include "feedscope/base/text.h"
#include "widgets/common/theme.h"
#include "widgets/pdf/pdf_report.h"

namespace feedscope {

void Exporter::start(const std::vector<std::filesystem::path>& sessions, const std::filesystem::path& file,
                     ReportOptions options) {
    file_ = file;
    stop_ = {};
    options.stop = stop_.get_token();
    writer_.start(
        [this, sessions, file, options]() -> Background::Reply {
            const bool is_pdf = lower_case(file.extension().native()) == ".pdf";
            (is_pdf ? exportPdf : export_job_report)(sessions, file, options);
            return [this] { end({Notice::Level::Note, "Exported", shortPath(file_).toStdString()}); };
        },
        [this](const std::string& message) {
            end({Notice::Level::Error, "Could not export", message});
        });
    emit changed();
}

void Exporter::cancel() {
    if (!isBusy()) return;
    stop_.request_stop();
    writer_.abandon();
    end({Notice::Level::Note, "Export cancelled", shortPath(file_).toStdString() + " was not written."});
}

void Exporter::end(const Notice& notice) {
    emit announced(notice);
    emit changed();
}

}  // namespace feedscope
