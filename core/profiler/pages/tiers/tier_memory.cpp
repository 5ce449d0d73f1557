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
// The readings of one round lie closer together than this.
constexpr double kRoundSeconds = 0.2;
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
    time_s = later.time_s;
    rounds += later.rounds;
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
    // A round that lacks the training process is not over, and would show as a fall.
    if (moments.empty() || round_.own_bytes.contains(kTraining)) moments.push_back(round_);
    MemoryCharts charts{total_chart(moments), workers_chart(moments)};
    if (charts.workers.series.empty()) {
        charts.workers = {{"Each worker"},
                          reader.info().watched.num_workers == 0
                              ? "With num_workers=0 the training process loads the data itself."
                              : "No worker has been measured."};
    }
    return charts;
}

void MemoryFollower::add(const ProcessMemoryRecord& record) {
    if (read_++ > 0 &&
        (round_.own_bytes.contains(record.worker) || record.time_s - round_.time_s > kRoundSeconds))
        close_round();
    round_.time_s = record.time_s;
    round_.epoch = record.epoch;
    round_.total_bytes += record.share_bytes;
    round_.own_bytes[record.worker] = record.own_bytes;
}

void MemoryFollower::close_round() {
    Moment round = std::exchange(round_, {});
    if (!moments_.empty() && moments_.back().rounds < rounds_each_) return moments_.back().merge(round);
    if (moments_.size() == kMostMoments) {
        std::vector<Moment> pairs;
        for (std::size_t i = 0; i < kMostMoments; i += 2)
            pairs.emplace_back(std::move(moments_[i])).merge(moments_[i + 1]);
        moments_ = std::move(pairs);
        rounds_each_ *= 2;
    }
    moments_.push_back(std::move(round));
}

Chart MemoryFollower::frame(const std::vector<Moment>& moments, Heading heading) {
    Chart chart{.heading = std::move(heading), .x = time_axis(moments.back().time_s, 10)};
    if (moments.front().rounds > 1)
        chart.heading.caption +=
            " · the highest of every " + format_counted(moments.front().rounds, "reading");
    const Moment* before = nullptr;
    for (const Moment& moment : moments) {
        const double from = before != nullptr ? before->time_s : 0;
        chart.columns.push_back(
            {from, moment.time_s,
             fmt::format("At {} s, epoch {}", format_figure(moment.time_s), moment.epoch)});
        if (before == nullptr || before->epoch != moment.epoch)
            chart.marks.push_back({Mark::Kind::Epoch, from, "Epoch " + format_count(moment.epoch)});
        before = &moment;
    }
    if (chart.marks.size() > kMostEpochMarks) chart.marks.clear();
    return chart;
}

Chart MemoryFollower::total_chart(const std::vector<Moment>& moments) {
    Chart chart = frame(moments, {"All processes",
                                  "a shared page counts once",
                                  {{"total", Ink::Secondary}, {"the training process's own", Ink::Accent}}});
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

Chart MemoryFollower::workers_chart(const std::vector<Moment>& moments) {
    Chart chart = frame(moments, {"Each worker", "in pages of its own"});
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
