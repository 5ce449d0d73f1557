#include "feedscope/pages/timeline/timeline_lane.h"

#include <algorithm>
#include <cmath>

namespace feedscope {
namespace {

constexpr std::int64_t kMostRequestRows = 32;
constexpr std::int64_t kMostWorkers = 1024;

void absorb(Piece& fold, const Piece& piece) {
    fold.time = {std::min(fold.time.from, piece.time.from), std::max(fold.time.to, piece.time.to)};
    fold.steps = {std::min(fold.steps.first, piece.steps.first), std::max(fold.steps.last, piece.steps.last)};
    if (piece.longest.seconds > fold.longest.seconds) fold.longest = piece.longest;
    fold.count += piece.count;
    fold.busy += piece.busy;
    fold.waited += piece.waited;
    fold.work += piece.work;
    fold.fetches += piece.fetches;
}

}  // namespace

Fetches& Fetches::operator+=(const Fetches& more) {
    return *this = {requests + more.requests, retries + more.retries, bytes + more.bytes,
                    awaiting + more.awaiting, std::max(most_in_flight, more.most_in_flight)};
}

Piece Piece::of(std::int64_t step, const TimeRange& time, double waited) {
    const Longest whole{step, static_cast<float>(time.length()), static_cast<float>(waited)};
    return {
        .time = time, .steps = {step, step}, .longest = whole, .busy = whole.seconds, .waited = whole.waited};
}

Piece Piece::cut_to(const TimeRange& range) const {
    if (range.contains(time)) return *this;
    Piece part = *this;
    part.time = {std::clamp(time.from, range.from, range.to), std::clamp(time.to, range.from, range.to)};
    const auto share = static_cast<float>(time.length() > 0 ? part.time.length() / time.length() : 0);
    part.busy *= share;
    part.waited *= share;
    for (float& seconds : part.work.values) seconds *= share;
    part.fetches = {fetches.requests * share, fetches.retries * share, fetches.bytes * share,
                    fetches.awaiting * share, fetches.most_in_flight};
    return part;
}

void fold_into(Lane& lane, const Piece& piece, double grain) {
    // A worker may read the next batch's headers before it fills this one, so a piece can come a little late.
    auto next = lane.end();
    while (next != lane.begin() && piece.time.from < (next - 1)->time.from) --next;

    if (piece.longest.seconds < grain) {
        const double cell = std::floor(piece.time.from / grain) * grain;
        const auto takes_it = [&](const Piece& other) {
            return other.longest.seconds < grain && cell <= other.time.from && other.time.from < cell + grain;
        };
        if (next != lane.begin() && takes_it(*(next - 1))) return absorb(*(next - 1), piece);
        if (next != lane.end() && takes_it(*next)) return absorb(*next, piece);
    }
    lane.insert(next, piece);
}

Lane folded(std::span<const Piece> pieces, double grain) {
    Lane lane;
    for (const Piece& piece : pieces) fold_into(lane, piece, grain);
    return lane;
}

double grain_for(double seconds) {
    return std::exp2(std::ceil(std::log2(std::max(seconds, 1e-9))));
}

std::span<const Piece> overlapping(const Lane& lane, const TimeRange& range) {
    const auto first = std::partition_point(lane.begin(), lane.end(),
                                            [&](const Piece& piece) { return piece.time.to < range.from; });
    return {first, std::partition_point(first, lane.end(),
                                        [&](const Piece& piece) { return piece.time.from <= range.to; })};
}

double busy_share(const Lane& lane, const TimeRange& range) {
    double busy = 0;
    for (const Piece& piece : overlapping(lane, range)) busy += piece.cut_to(range).busy;
    return range.length() > 0 ? std::min(busy / range.length(), 1.0) : 0;
}

LanePlan::LanePlan(const RunInfo& info, bool is_remote)
    : request_rows(static_cast<int>(std::clamp<std::int64_t>(info.prefetch, 1, kMostRequestRows))),
      workers(static_cast<int>(std::clamp<std::int64_t>(info.workers, 1, kMostWorkers))),
      has_copy_stream(info.is_watched() ? info.watched.pin_memory : info.device != "cpu"),
      is_watched(info.is_watched()),
      loads_in_loop(info.loads_inline()),
      has_store(is_remote) {}

int LanePlan::lane_of(std::int32_t worker) const {
    return worker == Span::kCopyStream ? copy_stream() : request_rows + std::clamp(worker, 0, workers - 1);
}

LanePlan::Kind LanePlan::kind_of(int lane) const {
    if (lane < request_rows) return Kind::Requests;
    if (lane < copy_stream()) return Kind::Worker;
    if (lane == store()) return Kind::Store;
    return lane == copy_stream() ? Kind::CopyStream : lane == loop() ? Kind::Loop : Kind::Queue;
}

}  // namespace feedscope
