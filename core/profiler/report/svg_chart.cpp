#include "feedscope/report/svg_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/report/html_text.h"

namespace feedscope {
namespace {

// Positions are percentages of the plot, from its top left.
double left(const Chart& chart, double x) {
    return 100 * chart.x.share(x);
}
double top(const Chart& chart, double y) {
    return 100 - 100 * chart.y.share(y);
}

std::string level(std::string_view kind, double y) {
    return fmt::format(R"(<line class="{0}" x2="100%" y1="{1:.2f}%" y2="{1:.2f}%"/>)", kind, y);
}
std::string upright(std::string_view kind, double x) {
    return fmt::format(R"(<line class="{0}" x1="{1:.2f}%" x2="{1:.2f}%" y2="100%"/>)", kind, x);
}

std::string axes(const Chart& chart) {
    std::string svg;
    for (const Tick& tick : chart.y.ticks) {
        svg += level(tick.at == chart.y.low ? "base" : "grid", top(chart, tick.at));
        svg += fmt::format(R"(<text class="end" x="-6" y="{:.2f}%" dy="3.5">{}</text>)", top(chart, tick.at),
                           escape_html(tick.label));
    }
    for (const Tick& tick : chart.x.ticks) {
        svg += fmt::format(R"(<text class="middle" x="{:.2f}%" y="100%" dy="14">{}</text>)",
                           left(chart, tick.at), escape_html(tick.label));
    }
    return svg;
}

std::string path(const Chart& chart, const Series& series) {
    std::string data;
    bool pen_down = false;
    for (const Point& point : outline(chart, series)) {
        if (!std::isnan(point.y)) {
            data += fmt::format("{}{:.2f} {:.2f}", pen_down ? 'L' : 'M', left(chart, point.x),
                                top(chart, point.y));
        }
        pen_down = !std::isnan(point.y);
    }
    const std::string_view kind = series.style == Series::Style::Bars    ? "bars"
                                  : series.style == Series::Style::Area  ? "area"
                                  : series.style == Series::Style::Limit ? "line dashed"
                                                                         : "line";
    return fmt::format(R"(<path class="{}" style="color:{}" d="{}"/>)", kind, css_colour(series.ink), data);
}

std::string plot(const Chart& chart) {
    std::string svg = R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none">)";
    for (const Series& series : chart.series) svg += path(chart, series);
    for (const Column& column : chart.columns) {
        svg += fmt::format(R"(<rect x="{:.2f}" width="{:.2f}" height="100"><title>{}</title></rect>)",
                           left(chart, column.from), left(chart, column.to) - left(chart, column.from),
                           escape_html(column.hover));
    }
    return svg + "</svg>";
}

std::string epoch_marks(const Chart& chart) {
    std::string svg;
    double next = 100;  // where the following label begins
    for (auto mark = chart.marks.rbegin(); mark != chart.marks.rend(); ++mark) {
        if (!mark->divides()) continue;
        const double x = left(chart, mark->x);
        svg += upright("epoch", x);
        if (mark->label.empty() || next - x < 6) continue;
        svg += fmt::format(R"(<text x="{:.2f}%" y="-6"><tspan class="strong">{}</tspan> {}</text>)", x,
                           escape_html(mark->label), next - x < 12 ? "" : escape_html(mark->detail));
        next = x;
    }
    return svg;
}

std::string other_marks(const Chart& chart) {
    std::string svg;
    const bool stems = chart.has_stems();
    for (const Mark& mark : chart.marks) {
        const double x = left(chart, mark.x);
        if (mark.kind == Mark::Kind::Now) {
            svg += upright("dashed", x);
            svg += fmt::format(R"(<text x="{:.2f}%" y="100%" dx="4" dy="-5">{}</text>)", x,
                               escape_html(mark.label));
        } else if (mark.kind == Mark::Kind::Note) {
            svg += fmt::format(R"(<text x="{:.2f}%" y="{:.2f}%" dx="6" dy="{}">{}</text>)", x,
                               top(chart, mark.y), mark.y > chart.y.low ? 13 : -4, escape_html(mark.label));
        } else if (mark.kind == Mark::Kind::Violation) {
            if (stems) svg += upright("stem", x);
            svg += fmt::format(
                R"(<svg x="{:.2f}%"><path class="diamond" d="M0 0l5 5-5 5-5-5z"><title>{}</title></path></svg>)",
                x, escape_html(mark.detail));
        }
    }
    return svg;
}

std::string labels(const Chart& chart) {
    std::string svg;
    if (chart.limit) {
        const double y = top(chart, chart.limit->at);
        svg += level("dashed", y);
        svg += fmt::format(R"(<text class="end" x="100%" y="{:.2f}%" dy="-4">{}</text>)", y,
                           escape_html(chart.limit->label));
    }
    double below = 112;  // the front series is the lowest; the others' labels stack above its own
    for (auto series = chart.series.rbegin(); series != chart.series.rend(); ++series) {
        if (series->end_label.empty()) continue;
        below = std::min(std::max(top(chart, series->last().value_or(0)), 0.0), below - 14);
        svg += fmt::format(R"(<text{} x="{:.2f}%" y="{:.2f}%" dx="6" dy="3.5">{}</text>)",
                           series->ink == Ink::Text ? R"( class="strong")" : "",
                           left(chart, chart.columns.back().to), below, escape_html(series->end_label));
    }
    return svg;
}

}  // namespace

std::string svg_chart(const Chart& chart) {
    return fmt::format(R"(<svg role="img" aria-label="{}">{}{}{}{}{}</svg>)",
                       escape_html(chart.heading.title), axes(chart), plot(chart), epoch_marks(chart),
                       other_marks(chart), labels(chart));
}

}  // namespace feedscope
