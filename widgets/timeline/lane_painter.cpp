#include <QPainter>

#include "feedscope/pages/timeline/timeline_text.h"
#include "widgets/common/parts.h"
#include "widgets/timeline/lane_scene.h"

namespace feedscope {
namespace {

using Kind = LanePlan::Kind;

constexpr int kLabelHeight = 13;
constexpr int kNarrowestLabel = 6;
constexpr int kNarrowestCounted = 48;
constexpr int kSpikeRoom = 11;
constexpr float kStall = 3;  // times the mean step
constexpr int kPixelsPerTick = 84;

// Opaque, which is several times quicker to fill with than a translucent colour.
QColor faded(const QColor& ink, float strength) {
    const QColor page = colour(Ink::Page);
    const auto mix = [&](float a, float b) { return a * strength + b * (1 - strength); };
    return QColor::fromRgbF(mix(ink.redF(), page.redF()), mix(ink.greenF(), page.greenF()),
                            mix(ink.blueF(), page.blueF()));
}

// The colours of a piece.
struct Tone {
    enum class Level { Dimmed, Plain, Selected };

    explicit Tone(Level level) : selected(level == Level::Selected) {
        const bool dimmed = level == Level::Dimmed;
        const float strength = dimmed ? 0.4F : 1;
        for (const Stage stage : kStages) stages[stage] = faded(colour(ink_of(stage)), strength);
        wait = faded(colour(Ink::Wait), dimmed ? 0.5F : 1);
        compute = faded(colour(Ink::Compute), dimmed ? 0.55F : 1);
        plate = faded(colour(Ink::Text), selected ? 0.92F : dimmed ? 0.12F : 0.2F);
        queued = faded(colour(Ink::Text), selected ? 0.68F : dimmed ? 0.06F : 0.09F);
        on_plate = colour(selected ? Ink::Page : dimmed ? Ink::Secondary : Ink::Text);
        on_wait = dimmed ? colour(Ink::Text) : textOn(Ink::Wait);
        on_compute = dimmed ? colour(Ink::Text) : textOn(Ink::Compute);
    }

    bool selected;
    PerStage<QColor> stages;
    QColor wait, compute, plate, queued, on_plate, on_wait, on_compute;
};

class LanePainter {
public:
    LanePainter(QPainter& painter, const LaneScene& scene)
        : painter_(painter),
          scene_(scene),
          plan_(scene.plan()),
          plot_(scene.plot()),
          focus_(scene.focus && scene.focus->extent ? scene.focus : nullptr),
          batch_(focus_ && focus_->batch ? &*focus_->batch : nullptr),
          bottom_(scene.rectOf(plan_.queue()).bottom()) {}

    void paint() {
        drawRuler();
        drawPauses();
        drawGround();
        for (int lane = 0; lane < plan_.count(); ++lane) {
            const QRect rect = scene_.rectOf(lane);
            if (!rect.isEmpty() && rect.intersects(clipOf(lane))) drawLane(lane);
        }
        drawRules();
        drawUnrecorded();
        if (!batch_) return;
        drawLinks();
        for (int lane = 0; lane < plan_.queue(); ++lane) drawSelected(lane);
    }

private:
    QRect clipOf(int lane) const { return plan_.kind_of(lane) == Kind::Worker ? scene_.workers() : plot_; }
    QRect across(const QRect& rect) const { return {0, rect.top(), scene_.size.width(), rect.height()}; }

    // At least a pixel wide; wider ones leave a gap before the next.
    QRect stretchOf(const TimeRange& time, const QRect& band, bool apart = true) const {
        const int left = scene_.xAt(time.from);
        const int width = scene_.xAt(time.to) - left;
        return {left, band.top(), std::max(apart && width > 4 ? width - 1 : width, 1), band.height()};
    }

    const Tone& toneOf(const Piece& piece) const {
        if (!focus_) return plain_;
        const bool lit =
            !batch_ && piece.steps.first <= focus_->steps.last && focus_->steps.first <= piece.steps.last;
        return lit ? plain_ : dimmed_;
    }

    // Writes the first of the labels that fits what shows of `rect`.
    template <class Labels>
    void write(const QRect& rect, const QColor& ink, Labels labels) {
        const QRect room = (rect & plot_).adjusted(4, 0, -2, 0);
        if (room.width() < kNarrowestLabel || rect.height() < kLabelHeight - 2) return;
        for (const std::string& label : labels()) {
            const QString text = qt(label);
            if (text.size() * 4 > room.width() || label_metrics_.horizontalAdvance(text) > room.width())
                continue;
            painter_.setPen(ink);
            painter_.drawText(room.left(), rect.top() + (rect.height() + label_metrics_.capHeight() + 1) / 2,
                              text);
            return;
        }
    }

    void drawRuler() {
        const QRect ruler = scene_.ruler();
        painter_.fillRect(across(ruler), faded(colour(Ink::Window), 0.6F));
        painter_.setFont(fontOf(Type::Caption));
        painter_.setPen(colour(Ink::Secondary));
        painter_.drawText(kPadding, 15, QObject::tr("Run time"));
        painter_.setFont(fontOf(Type::Axis));
        painter_.setClipRect(QRect(ruler.topLeft(), QPoint(scene_.size.width(), bottom_)));
        const std::vector<Tick> ticks = ruler_ticks(scene_.window, ruler.width() / kPixelsPerTick);
        for (const Tick& tick : ticks) {
            const int x = scene_.xAt(tick.at);
            if (x < ruler.left()) continue;
            painter_.fillRect(x, 6, 1, ruler.height() - 6, colour(Ink::Secondary, 0.6F));
            painter_.fillRect(x, plot_.top(), 1, plot_.height(), colour(Ink::Grid));
            if (x + 4 + label_metrics_.horizontalAdvance(qt(tick.label)) < scene_.size.width())
                painter_.drawText(x + 4, 15, qt(tick.label));
        }
    }

    // A band behind all lanes, named in the loop's.
    void drawPauses() {
        painter_.setClipRect(plot_);
        const QColor band = faded(colour(Ink::Secondary), 0.1F);
        int drawn_to = -1;
        for (const PauseRecord& pause : scene_.data.whole->pauses) {
            const TimeRange time{pause.start_s, pause.start_s + pause.seconds};
            if (time.to < scene_.window.from || time.from > scene_.window.to) continue;
            const QRect plate = stretchOf(time, loopBand(scene_.rectOf(plan_.loop())), false);
            if (std::exchange(drawn_to, plate.right()) == plate.right() && plate.width() == 1) continue;
            painter_.fillRect(QRect(QPoint(plate.left(), plot_.top()), QPoint(plate.right(), bottom_)), band);
            painter_.fillRect(plate, colour(Ink::Secondary));
            write(plate, textOn(Ink::Secondary), [&] { return labels_of(pause); });
        }
    }

    // Behind all lanes: the selected wait, or the selected steps.
    void drawGround() {
        if (!focus_) return;
        painter_.setClipRect(plot_);
        const QRect all(plot_.topLeft(), QPoint(plot_.right(), bottom_));
        if (batch_) {
            painter_.fillRect(stretchOf({batch_->times.asked, batch_->times.fed}, all, false),
                              colour(Ink::Wait, 0.13F));
        } else {
            painter_.fillRect(stretchOf(focus_->in_the_loop, all, false), colour(Ink::Accent, 0.14F));
        }
    }

    void drawRules() {
        painter_.setClipping(false);
        const QColor rule = colour(Ink::Rule);
        painter_.fillRect(plot_.left() - 1, 0, 1, bottom_, rule);
        for (const QRect& above : {scene_.ruler(), scene_.rectOf(plan_.store()), scene_.requests(),
                                   scene_.workers(), scene_.rectOf(plan_.copy_stream()),
                                   scene_.rectOf(plan_.loop()), scene_.rectOf(plan_.queue())}) {
            painter_.fillRect(0, above.bottom(), scene_.size.width(), 1, rule);
        }
    }

    void drawTitle(int lane, const Lane& pieces) {
        const Kind kind = plan_.kind_of(lane);
        const QRect rect = kind == Kind::Requests ? scene_.requests() : scene_.rectOf(lane);
        painter_.setClipRect(across(clipOf(lane)));
        if (kind == Kind::Worker)
            painter_.fillRect(0, rect.bottom(), scene_.size.width(), 1, colour(Ink::Grid));
        const int baseline = rect.top() + std::min(rect.height() / 2 - 2, 16);
        painter_.setFont(fontOf(Type::Heading));
        painter_.setPen(colour(Ink::Text));
        painter_.drawText(kPadding, baseline, qt(lane_title(plan_, lane)));
        painter_.setFont(fontOf(Type::Axis));
        painter_.setPen(colour(Ink::Secondary));
        painter_.drawText(
            kPadding, baseline + 12,
            label_metrics_.elidedText(qt(lane_caption(*scene_.data.whole, lane, pieces, scene_.window)),
                                      Qt::ElideRight, kLaneTitleWidth - kPadding - 4));
    }

    void drawLane(int lane) {
        const Kind kind = plan_.kind_of(lane);
        const Lane pieces = scene_.pieces(lane);
        if (kind != Kind::Requests || lane == 0) drawTitle(lane, pieces);
        painter_.setClipRect(clipOf(lane));
        const QRect rect = scene_.rectOf(lane);
        if (kind == Kind::Queue) return drawQueue(pieces, rect);
        if (kind == Kind::Store) return drawStore(pieces, rect);
        for (const Piece& piece : pieces) drawPiece(kind, piece, rect, toneOf(piece));
        if (kind == Kind::Loop) drawSpikes(pieces, rect);
        if (kind != Kind::Requests) countFolds(kind, pieces, rect);
    }

    void drawSelected(int lane) {
        const Kind kind = plan_.kind_of(lane);
        QRect rect = scene_.rectOf(lane);
        if (kind == Kind::Requests) rect = selectedRequestBand();
        painter_.setClipRect(clipOf(lane));
        for (const Piece& piece :
             folded(overlapping(batch_->tracks.lane(lane), scene_.window), scene_.grain())) {
            drawPiece(kind, piece, rect, selected_);
            if (kind != Kind::Loop) continue;
            painter_.setPen(colour(Ink::Text));
            painter_.drawRect(stretchOf(piece.time, loopBand(rect)).adjusted(-1, -1, 0, 0));
        }
    }

    // Tall enough for its label, however thin the rows are.
    QRect selectedRequestBand() const {
        QRect band = scene_.rectOf(plan_.request_of(focus_->steps.first));
        const int top = band.center().y() - kLabelHeight / 2;
        band.setHeight(kLabelHeight + 1);
        band.moveTop(
            std::clamp(top, scene_.requests().top() + 3, scene_.requests().bottom() - kLabelHeight - 2));
        return band;
    }

    static QRect plateOf(const QRect& lane) {
        return {lane.left(), lane.top() + 2, lane.width(), kLabelHeight};
    }
    static QRect loopBand(const QRect& lane) { return lane.adjusted(0, kSpikeRoom + 1, 0, -6); }

    void drawPiece(Kind kind, const Piece& piece, const QRect& lane, const Tone& tone) {
        if (kind == Kind::Requests) return drawRequest(piece, lane, tone);
        if (kind == Kind::Loop) return drawStep(piece, loopBand(lane), tone);
        const QRect plate = stretchOf(piece.time, plateOf(lane), !piece.is_fold());
        painter_.fillRect(plate, tone.plate);
        if (!piece.is_fold())
            write(plate, tone.on_plate, [&] { return labels_of(kind, piece, tone.selected); });

        // The stages lie on top of each other, since their order in time was not measured.
        const QRect bands(QPoint(plate.left(), plate.bottom() + 2), QPoint(plate.right(), lane.bottom() - 3));
        const double height =
            piece.is_fold() || piece.busy == 0 ? filledHeight(piece, bands) : bands.height();
        const double whole = std::max({piece.busy, piece.work.sum(), 1e-9F});
        double reached = 0;
        const auto stack = [&](double seconds, const QColor& ink) {
            const int from = qRound(reached);
            const int to = qRound(reached += seconds / whole * height);
            if (to > from)
                painter_.fillRect(bands.left(), bands.bottom() + 1 - to, bands.width(), to - from, ink);
        };
        for (const Stage stage : kStages) stack(piece.work[stage], tone.stages[stage]);
        stack(whole - piece.work.sum(), tone.plate);
    }

    // A fold is as tall as it is busy.
    double filledHeight(const Piece& piece, const QRect& band) const {
        const double drawn = std::max(piece.time.length(), scene_.window.length() / plot_.width());
        return std::max(std::min(piece.busy / drawn, 1.0) * band.height(), 2.0);
    }

    void drawRequest(const Piece& piece, QRect band, const Tone& tone) {
        if (band.height() > 2) band.setHeight(band.height() - 1);
        const QRect whole = stretchOf(piece.time, band, !piece.is_fold());
        if (piece.is_fold())
            return painter_.fillRect(whole, 2 * piece.waited > piece.busy ? tone.queued : tone.plate);
        painter_.fillRect(whole, tone.queued);
        painter_.fillRect(stretchOf({piece.time.from, piece.time.to - piece.waited}, band, false) & whole,
                          tone.plate);
        write(whole, tone.on_plate, [&] { return labels_of(Kind::Requests, piece, tone.selected); });
    }

    void drawStep(const Piece& piece, const QRect& band, const Tone& tone) {
        QRect whole = stretchOf(piece.time, band, !piece.is_fold());
        if (piece.is_fold() || whole.width() < 3) {
            if (piece.is_fold()) whole.setTop(band.bottom() + 1 - qRound(filledHeight(piece, band)));
            painter_.fillRect(whole, tone.compute);
            whole.setHeight(piece.busy > 0 ? qRound(piece.waited / piece.busy * whole.height()) : 0);
            return painter_.fillRect(whole, tone.wait);
        }
        const int fed = std::min(scene_.xAt(piece.time.from + piece.waited), whole.right() + 1);
        const QRect wait(whole.topLeft(), QPoint(fed - 1, whole.bottom()));
        const QRect compute(QPoint(fed, whole.top()), whole.bottomRight());
        painter_.fillRect(wait, tone.wait);
        painter_.fillRect(compute, tone.compute);
        write(wait, tone.on_wait, [&] { return wait_labels_of(piece); });
        write(compute, tone.on_compute, [&] { return labels_of(Kind::Loop, piece, tone.selected); });
    }

    // Above a fold, its slowest step's wait, if that is a stall among the fold's many steps.
    void drawSpikes(const Lane& pieces, const QRect& lane) {
        float slowest = 1e-9F;
        for (const Piece& piece : pieces) {
            if (piece.longest.seconds < scene_.grain()) slowest = std::max(slowest, piece.longest.seconds);
        }
        for (const Piece& piece : pieces) {
            if (piece.longest.waited < kStall * piece.busy / piece.count) continue;
            const int height = qRound(std::min(piece.longest.waited / slowest, 1.0F) * (kSpikeRoom - 1));
            const QRect band(0, lane.top() + kSpikeRoom - height, 0, height);
            painter_.fillRect(stretchOf(piece.time, band, false), toneOf(piece).wait);
        }
    }

    // Writes on each unbroken stretch of folds how much it holds.
    void countFolds(Kind kind, const Lane& pieces, const QRect& lane) {
        const std::span<const Piece> seen = overlapping(pieces, scene_.window);
        for (auto first = seen.begin(); first != seen.end(); ++first) {
            if (!first->is_fold()) continue;
            std::int64_t count = first->count;
            const Piece& start = *first;
            const auto goes_on = [&](const Piece& next) {
                return next.longest.seconds < 2 * scene_.grain() &&
                       next.time.from - first->time.to < scene_.grain();
            };
            while (first + 1 != seen.end() && goes_on(first[1])) count += (++first)->count;
            QRect room = stretchOf({start.time.from, first->time.to}, plateOf(lane)) & plot_;
            if (room.width() < kNarrowestCounted) continue;
            const std::string label = fold_label(kind, count);
            if (kind == Kind::Loop) {  // its folds have no plate to write on
                const int width = label_metrics_.horizontalAdvance(qt(label)) + 8;
                if (2 * width > room.width()) continue;
                room = {room.left() + 2, loopBand(lane).center().y() - kLabelHeight / 2, width, kLabelHeight};
                painter_.fillRect(room, toneOf(start).plate);
            }
            write(room, toneOf(start).on_plate, [&] { return std::array{label}; });
        }
    }

    void drawQueue(const Lane& pieces, const QRect& lane) {
        const QRect band = lane.adjusted(0, 4, 0, -3);
        const auto limit = static_cast<double>(std::max<std::int64_t>(scene_.data.whole->info.prefetch, 1));
        const QColor line = colour(Ink::Secondary);
        const QColor area = faded(line, 0.25F);
        for (const Piece& piece : pieces) {
            if (piece.time.length() <= 0) continue;
            const int height =
                qRound(std::min(piece.waited / piece.time.length() / limit, 1.0) * band.height());
            const QRect level = stretchOf(piece.time, {0, band.bottom() + 1 - height, 0, height}, false);
            painter_.fillRect(level, area);
            painter_.fillRect(level.left(), level.top(), level.width(), std::min(height, 1), line);
        }
    }

    // Each piece is as tall as its most requests in flight, under a mark if any was retried.
    void drawStore(const Lane& pieces, const QRect& lane) {
        constexpr int kRetryMark = 3;
        const QRect band = lane.adjusted(0, kLabelHeight + kRetryMark + 4, 0, -3);
        const auto most = static_cast<double>(std::max<std::int64_t>(scene_.data.whole->most_in_flight, 1));
        for (const Piece& piece : pieces) {
            const int height =
                static_cast<int>(std::ceil(piece.fetches.most_in_flight / most * band.height()));
            const Tone& tone = batch_ && piece.steps.contains(focus_->steps.first) ? plain_ : toneOf(piece);
            painter_.fillRect(
                stretchOf(piece.time, {0, band.bottom() + 1 - height, 0, height}, !piece.is_fold()),
                tone.stages[Stage::Read]);
            if (piece.fetches.retries > 0)
                painter_.fillRect(stretchOf(piece.time, {0, band.top() - kRetryMark - 1, 0, kRetryMark}),
                                  tone.wait);
        }
        const std::string figures = traffic_in_view(pieces, scene_.window);
        write(plateOf(lane), colour(Ink::Secondary), [&] {
            return std::array{figures, figures.substr(0, figures.find(" · "))};
        });
    }

    void drawUnrecorded() {
        const Timeline& timeline = *scene_.data.whole;
        const std::string why = why_unrecorded(timeline);
        const QRect area =
            stretchOf({timeline.tracks.complete().to, scene_.window.to}, scene_.workers(), false) & plot_;
        if (why.empty() || area.width() < 2) return;
        for (const QRect& lanes :
             {scene_.workers(), scene_.rectOf(plan_.copy_stream()), scene_.rectOf(plan_.queue())}) {
            painter_.fillRect(area.left(), lanes.top(), area.width(), lanes.height(),
                              QBrush(colour(Ink::Rule), Qt::BDiagPattern));
        }
        if (area.width() > 90) drawWhyEmpty(painter_, area.adjusted(6, 0, -6, 0), why);
        painter_.setFont(fontOf(Type::Axis));
    }

    void drawArrow(const QPoint& from, const QPoint& to) {
        const QLineF line(QPointF(from) + QPointF(0.5, 0.5), QPointF(to) + QPointF(0.5, 0.5));
        painter_.fillRect(QRect::span(from, to), ink_);
        if (line.length() < 7) return;
        const QPointF back = (line.p1() - line.p2()) / line.length() * 5;
        const QPointF side(back.y() * 0.55, back.x() * 0.55);
        painter_.setRenderHint(QPainter::Antialiasing);
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(ink_);
        painter_.drawPolygon(QPolygonF({line.p2(), line.p2() + back + side, line.p2() + back - side}));
        painter_.setBrush(Qt::NoBrush);
        painter_.setRenderHint(QPainter::Antialiasing, false);
    }

    // From the request to each worker's spans, from those to the batch being ready, and on to the loop.
    void drawLinks() {
        const StepTimes& times = batch_->times;
        const int requested = scene_.xAt(times.requested);
        const Lane& last_spans = batch_->tracks.lane(batch_->last_worker_lane);
        const int filled = scene_.xAt(last_spans.empty() ? times.ready : last_spans.back().time.to);
        const QRect workers = scene_.workers();
        int top = workers.bottom();
        int bottom = workers.top();
        painter_.setClipRect(workers);
        for (int lane = plan_.request_rows; lane < plan_.copy_stream(); ++lane) {
            const Lane& spans = batch_->tracks.lane(lane);
            const auto first = std::find_if(spans.begin(), spans.end(), [](const Piece& span) {
                return span.role.kind != SpanRole::Kind::Load;
            });
            if (first == spans.end()) continue;
            const int y = plateOf(scene_.rectOf(lane)).bottom() + 1;
            drawArrow({requested, y}, {std::max(scene_.xAt(first->time.from) - 1, requested), y});
            painter_.fillRect(QRect::span({scene_.xAt(first->time.from), y}, {filled, y}), ink_);
            top = std::min(top, std::max(y, workers.top()));
            bottom = std::max(bottom, std::min(y, workers.bottom()));
        }
        painter_.setClipRect(plot_);
        painter_.fillRect(QRect::span({requested, selectedRequestBand().bottom()}, {requested, bottom}),
                          ink_);
        drawDelivery({filled, top});
    }

    void drawDelivery(QPoint from) {
        const Lane& copies = batch_->tracks.lane(plan_.copy_stream());
        if (!copies.empty()) {
            const QRect plate = plateOf(scene_.rectOf(plan_.copy_stream()));
            drawElbow(from, {scene_.xAt(copies.back().time.from), plate.top() - 1});
            from = {scene_.xAt(copies.back().time.to), plate.bottom() + 1};
        }
        drawElbow(from, {scene_.xAt(batch_->times.fed), loopBand(scene_.rectOf(plan_.loop())).top() - 2});
    }

    void drawElbow(const QPoint& from, const QPoint& to) {
        const int turn = std::max(to.y() - 8, from.y());
        painter_.fillRect(QRect::span(from, {from.x(), turn}), ink_);
        painter_.fillRect(QRect::span({from.x(), turn}, {to.x(), turn}), ink_);
        drawArrow({to.x(), turn}, to);
    }

    QPainter& painter_;
    const LaneScene& scene_;
    const LanePlan& plan_;
    const QRect plot_;
    const TimelineFocus* focus_;
    const TimelineFocus::Batch* batch_;
    const int bottom_;
    const QFontMetrics label_metrics_{fontOf(Type::Axis)};
    const QColor ink_ = colour(Ink::Text);
    const Tone dimmed_{Tone::Level::Dimmed};
    const Tone plain_{Tone::Level::Plain};
    const Tone selected_{Tone::Level::Selected};
};

}  // namespace

void paintLanes(QPainter& painter, const LaneScene& scene) {
    painter.save();
    LanePainter(painter, scene).paint();
    painter.restore();
}

}  // namespace feedscope
