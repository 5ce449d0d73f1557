#pragma once
#include "feedscope/report/report_content.h"

namespace feedscope {

// Draws a report's parts in one medium. Which there are, and in what order, is lay_out()'s alone to say.
class ReportPage {
public:
    enum class Height { Low, Labelled, Tall };

    virtual ~ReportPage() = default;

    virtual void masthead(const ReportContent& report) = 0;
    virtual void notice(const Notice& notice) = 0;
    virtual void verdict(Ink ink, const std::string& sentence, const std::string& detail) = 0;
    virtual void figures(std::span<const Figure> figures) = 0;
    virtual void chart(const Chart& chart, Height height) = 0;
    virtual void tiers(const TierPanel& panel) = 0;
    virtual void views(const ViewPanel& panel, bool has_pictures) = 0;
    virtual void table(const ReportTable& table) = 0;
    virtual void code(const Heading& heading, const std::string& text) = 0;
    virtual void facts(const Heading& heading,
                       std::span<const std::pair<std::string, std::string>> facts) = 0;

    // The parts between these stand side by side, where there is room.
    virtual void begin_row() {}
    virtual void end_row() {}
};

void lay_out(const ReportContent& report, ReportPage& page);

}  // namespace feedscope
