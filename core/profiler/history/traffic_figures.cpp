#include "feedscope/history/traffic_figures.h"

#include <fmt/format.h>

#include <cmath>

#include "feedscope/base/statistics.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

ListingRow traffic_row(std::span<const EpochRecord> epochs) {
    const Traffic sum = traffic_in(epochs);
    const TrafficFigures figures(sum);
    ListingRow row{
        {{epochs.size() == 1 ? fmt::format("Epoch {}", epochs.front().epoch)
                             : fmt::format("Epochs {} to {}", epochs.front().epoch, epochs.back().epoch)},
         {format_count(sum.requests)},
         {format_count(sum.retries), sum.retries > 0 ? Ink::Wait : Ink::Text},
         {format_bytes(sum.bytes)}}};
    for (std::string text : {format_rate(figures.bytes_per_s), format_figure(figures.first_byte_ms),
                             format_figure(to_ms(sum.quickest)), format_figure(figures.body_ms),
                             format_figure(figures.in_flight), format_count(sum.most_in_flight)})
        row.cells.push_back(sum.requests > 0 ? Cell{std::move(text)} : Cell{"-", Ink::Secondary});
    return row;
}

}  // namespace

TrafficFigures::TrafficFigures(const Traffic& traffic) {
    if (traffic.requests > 0) {
        first_byte_ms = to_ms(traffic.awaiting) / static_cast<double>(traffic.requests);
        body_ms = to_ms(traffic.receiving) / static_cast<double>(traffic.requests);
    }
    if (traffic.busy <= 0) return;
    // Requests that end here may have begun before.
    in_flight = std::min(ratio_of(traffic.awaiting + traffic.receiving, traffic.busy),
                         static_cast<double>(traffic.most_in_flight));
    bytes_per_s = static_cast<double>(traffic.bytes) / to_seconds(traffic.busy);
}

Traffic traffic_in(std::span<const EpochRecord> epochs) {
    Traffic sum;
    for (const EpochRecord& epoch : epochs) sum += epoch.traffic.value_or(Traffic());
    return sum;
}

Listing traffic_listing(std::span<const EpochRecord> epochs) {
    Listing listing{.heading = {"Requests to the store",
                                "times are in ms; rate and in flight are means while any request was open"},
                    .columns = {{"Ended in"},
                                {"Requests", 68, true},
                                {"Retries", 56, true},
                                {"Fetched", 70, true},
                                {"Rate", 88, true},
                                {"First byte", 72, true},
                                {"Quickest", 64, true},
                                {"Body", 52, true},
                                {"In flight", 60, true},
                                {"At most", 60, true}}};
    if (epochs.empty() || !epochs.front().traffic) return listing;
    listing.rows.push_back(traffic_row(epochs.first(1)));
    listing.rows.back().cells.front().text += " and set-up";
    if (epochs.size() > 1) listing.rows.push_back(traffic_row(epochs.subspan(1)));
    return listing;
}

std::string describe_silences(const Traffic& traffic) {
    return fmt::format(
        "no byte came for {} s{}", format_figure(to_seconds(traffic.silent)),
        traffic.silences > 1 ? fmt::format(" in all, in {} stretches", format_count(traffic.silences)) : "");
}

std::string format_rate(double bytes_per_s) {
    return format_bytes(std::llround(bytes_per_s)) + "/s";
}

std::string format_retries(std::int64_t count) {
    return count == 1 ? "1 retry" : format_count(count) + " retries";
}

}  // namespace feedscope
