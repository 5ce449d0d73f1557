#include "widgets/timeline/lane_scene.h"

#include <algorithm>

namespace feedscope {
namespace {

constexpr int kRulerHeight = 22;
constexpr int kRequestsMargin = 3;
constexpr int kRequestRowHeight = 14;
constexpr int kMostRequestsHeight = 8 * kRequestRowHeight;
constexpr int kStoreHeight = 44;
constexpr int kCopyHeight = 32;
constexpr int kLoopHeight = 42;
constexpr int kQueueHeight = 32;
constexpr int kLeastWorkerHeight = 31;
constexpr int kMostWorkerHeight = 56;
// Spans are folded below this, or below up to twice as much.
constexpr double kFoldPixels = 2;
constexpr int kReach = 3;

int storeHeight(const LanePlan& plan) {
    return plan.has_store ? kStoreHeight : 0;
}

int heightBesideRequests(const LanePlan& plan, int worker_height) {
    return kRulerHeight + storeHeight(plan) + plan.workers * worker_height +
           (plan.has_copy_stream ? kCopyHeight : 0) + kLoopHeight + kQueueHeight;
}

int requestsHeight(int all_rows) {
    return std::max(all_rows + 2 * kRequestsMargin, 34);
}

}  // namespace

int LaneScene::mostUsefulHeight() const {
    const int row = std::min(kMostRequestsHeight / plan().request_rows, kRequestRowHeight);
    return heightBesideRequests(plan(), kMostWorkerHeight) + requestsHeight(plan().request_rows * row);
}

QRect LaneScene::plot() const {
    return {kLaneTitleWidth, kRulerHeight, std::max(size.width() - kLaneTitleWidth - kLaneScrollWidth, 1),
            size.height() - kRulerHeight};
}

QRect LaneScene::ruler() const {
    return {plot().left(), 0, plot().width(), kRulerHeight};
}

int LaneScene::requestRowHeight() const {
    // Rows too thin for labels are better than workers that must scroll.
    const int spare = size.height() - heightBesideRequests(plan(), kLeastWorkerHeight) - 2 * kRequestsMargin;
    return std::clamp(std::clamp(spare, kMostRequestsHeight / 2, kMostRequestsHeight) / plan().request_rows,
                      2, kRequestRowHeight);
}

QRect LaneScene::requests() const {
    return {plot().topLeft() + QPoint(0, storeHeight(plan())),
            QSize(plot().width(), requestsHeight(plan().request_rows * requestRowHeight()))};
}

int LaneScene::workerRoom() const {
    return std::max(size.height() - requests().height() - heightBesideRequests(plan(), 0),
                    kLeastWorkerHeight);
}

int LaneScene::workerHeight() const {
    return std::clamp(workerRoom() / plan().workers, kLeastWorkerHeight, kMostWorkerHeight);
}

QRect LaneScene::workers() const {
    return {plot().left(), requests().bottom() + 1, plot().width(),
            std::min(workerRoom(), plan().workers * workerHeight())};
}

int LaneScene::hiddenWorkerHeight() const {
    return plan().workers * workerHeight() - workers().height();
}

QRect LaneScene::rectOf(int lane) const {
    const auto band = [&](int top, int height) { return QRect(plot().left(), top, plot().width(), height); };
    if (lane == plan().store()) return band(plot().top(), storeHeight(plan()));
    if (lane < plan().request_rows)
        return band(requests().top() + kRequestsMargin + lane * requestRowHeight(), requestRowHeight());
    if (lane < plan().copy_stream())
        return band(workers().top() - scrolled + (lane - plan().request_rows) * workerHeight(),
                    workerHeight());
    const QRect copy = band(workers().bottom() + 1, plan().has_copy_stream ? kCopyHeight : 0);
    if (lane == plan().copy_stream()) return copy;
    const QRect loop = band(copy.bottom() + 1, kLoopHeight);
    return lane == plan().loop() ? loop : band(loop.bottom() + 1, kQueueHeight);
}

std::optional<int> LaneScene::laneAt(int y) const {
    const auto holds = [y](const QRect& rect) { return rect.top() <= y && y <= rect.bottom(); };
    for (int lane = 0; lane < plan().count(); ++lane) {
        if (holds(rectOf(lane)) && (plan().kind_of(lane) != LanePlan::Kind::Worker || holds(workers())))
            return lane;
    }
    return std::nullopt;
}

int LaneScene::xAt(double time) const {
    const double share = std::clamp((time - window.from) / window.length(), -0.1, 1.1);
    return kLaneTitleWidth + qRound(share * plot().width());
}

double LaneScene::timeAt(double x) const {
    return window.from + (x - kLaneTitleWidth) / plot().width() * window.length();
}

double LaneScene::grain() const {
    return grain_for(kFoldPixels * window.length() / plot().width());
}

std::optional<LaneScene::Hit> LaneScene::hitAt(const QPoint& point) const {
    const std::optional<int> lane = laneAt(point.y());
    if (!lane || !plot().contains(point)) return std::nullopt;
    const double time = timeAt(point.x() + 0.5);
    const TimeRange near{timeAt(point.x() - kReach), timeAt(point.x() + 1 + kReach)};
    const auto distance = [time](const Piece& piece) {
        return std::max({piece.time.from - time, time - piece.time.to, 0.0});
    };
    // The selected batch is drawn over the rest, and more is known of it.
    if (focus && focus->batch) {
        const std::span<const Piece> lit = overlapping(focus->batch->tracks.lane(*lane), {time, time});
        if (!lit.empty()) return Hit{*lane, lit.front()};
    }
    const Lane all = pieces(*lane);
    const std::span<const Piece> close = overlapping(all, near);
    if (close.empty()) return std::nullopt;
    return Hit{*lane, *std::min_element(close.begin(), close.end(), [&](const Piece& a, const Piece& b) {
                   return distance(a) < distance(b);
               })};
}

}  // namespace feedscope
