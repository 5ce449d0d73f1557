#include "feedscope/pages/tiers/tier_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "feedscope/base/units.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace {

constexpr std::int64_t kTraining = ProcessMemoryRecord::kTrainingProcess;
constexpr std::size_t kMostMoments = 300;
constexpr std::size_t kMostEpochMarks = 24;
constexpr std::size_t kMostWorkersInHover = 16;
constexpr std::array kWorkerInks{Ink::Decode,  Ink::Wait, Ink::Transform, Ink::Transfer,
                                 Ink::Collate, Ink::Vram, Ink::Ram,       Ink::Source};

// The series are in bytes.
void scale_to_bytes(Chart& chart) {
    double peak = 0;
    for (const Series& series : chart.series) {
        for (const auto& value : series.values) peak = std::max(peak, value.value_or(0));
    }
    const bool is_large = peak >= kGiB;
    const auto unit = static_cast<double>(is_large ? kGiB : kMiB);
    chart.y = value_axis(0, peak / unit, 4, 0.1);
    chart.y.high *= unit;
    for (Tick& tick : chart.y.ticks) tick.at *= unit;
    chart.heading.caption = (is_large ? "GiB · " : "MiB · ") + chart.heading.caption;
}

}  // namespace

void MemoryFollower::Moment::merge(const Moment& later) {
    readings += later.readings;
    total_bytes = std::max(total_bytes, later.total_bytes);
    for (const auto& [worker, bytes] : later.own_bytes)
        own_bytes[worker] = std::max(own_bytes[worker], bytes);
}

MemoryCharts MemoryFollower::look() {
    const SessionReader reader(session_);
    for (const ProcessMemoryRecord& record : reader.process_memory(read_)) add(record);
    if (read_ == 0) {
        const std::string why = reader.state().is_live() ? "Waiting for the first reading."
                                                         : "No memory was measured in this run.";
        return {{{"All processes"}, why}, {{"Each worker"}, why}};
    }
    std::vector<Moment> moments = moments_;
    moments.push_back(now_);
    const Chart empty = frame(moments, reader);
    MemoryCharts charts{total_chart(moments, empty), workers_chart(moments, empty)};
    if (charts.workers.series.empty()) {
        charts.workers = {{"Each worker"},
                          reader.info().watched.num_workers == 0
                              ? "With num_workers=0 the training process loads the data itself."
                              : "No worker has been measured."};
    }
    return charts;
}

void MemoryFollower::add(const ProcessMemoryRecord& record) {
    if (read_++ > 0) keep(now_);
    // A worker's reading is stored when its batch is taken, which may be after a later one.
    now_.time_s = std::max(now_.time_s, record.time_s);
    const ProcessMemoryRecord before = std::exchange(latest_[record.worker], record);
    // A moment of no length breaks the line between a process and its successor.
    if (before.pid != record.pid && now_.own_bytes.erase(record.worker) > 0) keep(now_);
    now_.total_bytes += record.share_bytes - before.share_bytes;
    now_.own_bytes[record.worker] = record.own_bytes;
}

void MemoryFollower::keep(const Moment& moment) {
    if (!moments_.empty() && moments_.back().readings < readings_each_) return moments_.back().merge(moment);
    if (moments_.size() == kMostMoments) {
        std::vector<Moment> pairs;
        for (std::size_t i = 0; i < kMostMoments; i += 2)
            pairs.emplace_back(std::move(moments_[i])).merge(moments_[i + 1]);
        moments_ = std::move(pairs);
        readings_each_ *= 2;
    }
    moments_.push_back(moment);
}

Chart MemoryFollower::frame(const std::vector<Moment>& moments, const SessionReader& reader) {
    double end_s = std::max(moments.back().time_s, reader.state().elapsed_s);
    if (const std::optional<StepRecord> last = reader.step(reader.step_count() - 1))
        end_s = std::max(end_s, last->start_s + (last->wait_ms + last->compute_ms) / 1000);
    Chart chart{.x = time_axis(end_s, 10)};
    if (moments.front().readings > 1)
        chart.heading.caption =
            " · the highest of every " + format_counted(moments.front().readings, "reading");
    for (const Moment& moment : moments) {
        if (!chart.columns.empty()) chart.columns.back().to = moment.time_s;
        chart.columns.push_back(
            {moment.time_s, end_s, fmt::format("As of {} s", format_figure(moment.time_s))});
    }
    const std::vector<EpochRecord> epochs = reader.epochs();
    if (epochs.size() > kMostEpochMarks) return chart;
    for (const EpochRecord& epoch : epochs) {
        if (const std::optional<StepRecord> first = reader.step(epoch.first_step))
            chart.marks.push_back({Mark::Kind::Epoch, first->start_s, "Epoch " + format_count(epoch.epoch)});
    }
    std::ranges::sort(chart.marks, {}, &Mark::x);
    return chart;
}

Chart MemoryFollower::total_chart(const std::vector<Moment>& moments, Chart chart) {
    chart.heading = {"All processes",
                     "a shared page counts once" + chart.heading.caption,
                     {{"total", Ink::Secondary}, {"the training process's own", Ink::Accent}}};
    Series total{Series::Style::Area, Ink::Secondary};
    Series training{Series::Style::Line, Ink::Accent};
    for (std::size_t i = 0; const Moment& moment : moments) {
        std::string& hover = chart.columns[i++].hover;
        total.values.emplace_back(moment.total_bytes);
        hover += "\nTotal " + format_bytes(moment.total_bytes);
        training.values.emplace_back();
        if (const auto own = moment.own_bytes.find(kTraining); own != moment.own_bytes.end()) {
            training.values.back() = own->second;
            hover += "\nThe training process's own " + format_bytes(own->second);
        }
    }
    chart.series = {std::move(total), std::move(training)};
    scale_to_bytes(chart);
    return chart;
}

Chart MemoryFollower::workers_chart(const std::vector<Moment>& moments, Chart chart) {
    chart.heading = {"Each worker", "in pages of its own" + chart.heading.caption};
    std::set<std::int64_t> workers;
    for (const Moment& moment : moments) {
        for (const auto& [worker, bytes] : moment.own_bytes) workers.insert(worker);
    }
    workers.erase(kTraining);
    for (const std::int64_t worker : workers) {
        Series line{Series::Style::Line, kWorkerInks[chart.series.size() % kWorkerInks.size()]};
        if (workers.size() <= kWorkerInks.size())
            chart.heading.legend.push_back(
                {fmt::format("{}{}", chart.series.empty() ? "worker " : "", worker), line.ink});
        for (std::size_t i = 0; i < moments.size(); ++i) {
            line.values.emplace_back();
            const auto own = moments[i].own_bytes.find(worker);
            if (own == moments[i].own_bytes.end()) continue;
            line.values.back() = own->second;
            if (chart.series.size() < kMostWorkersInHover)
                chart.columns[i].hover += fmt::format("\nWorker {}: {}", worker, format_bytes(own->second));
        }
        chart.series.push_back(std::move(line));
    }
    scale_to_bytes(chart);
    return chart;
}

}  // namespace feedscope
