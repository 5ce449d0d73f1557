#pragma once
#include <stop_token>

#include "feedscope/output/export.h"
#include "feedscope/pages/overview/overview.h"
#include "widgets/common/background.h"

namespace feedscope {

// Writes one report at a time, off the UI thread. Its destructor waits for it.
class Exporter : public QObject {
    Q_OBJECT

public:
    void start(const std::vector<std::filesystem::path>& sessions, const std::filesystem::path& file,
               ReportOptions options);
    // What was at the file's place stays as it was.
    void cancel();

    bool isBusy() const { return writer_.busy(); }
    const std::filesystem::path& file() const { return file_; }

signals:
    void changed();
    void announced(const feedscope::Notice& notice);

private:
    void end(const Notice& notice);

    std::filesystem::path file_;
    std::stop_source stop_;
    Background writer_;
};

}  // namespace feedscope
