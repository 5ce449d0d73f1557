#include "widgets/views/transform_cards.h"

#include <QApplication>
#include <QCheckBox>
#include <QLineEdit>
#include <QMouseEvent>
#include <QPainter>
#include <QStyle>

#include "widgets/common/parts.h"

namespace feedscope {
namespace {

constexpr int kMargin = 6;
constexpr int kCardTitle = 25;
constexpr int kShape = 21;
constexpr int kLine = 19;
constexpr int kArrow = 6;  // to the right of the frame
constexpr int kSwitch = 20;
constexpr int kWidestCard = 260;

int linesOf(const TransformView& view) {
    return static_cast<int>(view.drawn.size() + view.parameters.size());
}

int widestLine(const TransformView& view) {
    constexpr int kNarrowestEditor = 48;
    const QFontMetrics metrics(fontOf(Type::Caption));
    const auto width = [&](const std::string& text) { return metrics.horizontalAdvance(qt(text)); };
    int widest = view.array ? width(view.array->sight.type.to_string()) : 0;
    for (const auto& [name, value] : view.drawn) widest = std::max(widest, width(name + " ") + width(value));
    for (const TransformParameter& each : view.parameters)
        widest = std::max(widest, width(each.name) + kNarrowestEditor);
    return widest + 3;
}

// The pictures give way to a few lines of figures; more than that scroll.
int leastPicture(int lines) {
    return lines > 7 ? 96 : 24;
}

}  // namespace

TransformCard::TransformCard(const TransformView& view, bool leads_on)
    : view_(view), leads_on_(leads_on), title_(new TextLine(Type::Heading, Ink::Text, qt(view.title))) {
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setAccessibleName(qt(view.title));
    setMinimumWidth(view.index ? 132 : 96);
    setMaximumWidth(kWidestCard);
    title_->setParent(this);
    if (!view.index) return;

    const QString prefix = QString("card.%1.").arg(*view.index);
    switch_ = new QCheckBox(this);
    switch_->setObjectName(prefix + "enabled");
    switch_->setAccessibleName(qt(view.title));
    switch_->setToolTip(tr("Switch this transform off or on. The other transforms' draws stay."));
    connect(switch_, &QCheckBox::clicked, this, [this](bool on) { edit("enabled", on ? "true" : "false"); });
    // A refused text stays to be corrected for as long as it has the focus.
    connect(qApp, &QApplication::focusChanged, this, [this](const QWidget* from, const QWidget* to) {
        if (isAncestorOf(from)) showParameters();
        if (isAncestorOf(from) || isAncestorOf(to)) update();
    });
    for (const TransformParameter& parameter : view.parameters) {
        auto* editor = editors_.emplace_back(new QLineEdit(this));
        editor->setObjectName(prefix + qt(parameter.name));
        editor->setAccessibleName(qt(parameter.name));
        editor->setFont(fontOf(Type::Caption));
        editor->setFrame(false);
        editor->setAlignment(Qt::AlignRight);
        connect(editor, &QLineEdit::editingFinished, this, [this, editor, parameter] {
            if (!editor->isModified()) return;
            editor->setModified(false);
            edit(parameter.name, typed_as_toml(parameter, editor->text().toStdString()));
        });
    }
}

// Its editors lose the focus as they are deleted, which is after this card's members are.
TransformCard::~TransformCard() {
    disconnect(qApp, nullptr, this, nullptr);
    for (QLineEdit* editor : editors_) editor->disconnect(this);
}

void TransformCard::edit(const std::string& key, const std::string& value) {
    if (view_.index) emit edited("transform." + std::to_string(*view_.index) + "." + key, value);
}

bool TransformCard::fits(const TransformView& view) const {
    return view.index == view_.index && view.title == view_.title;
}

void TransformCard::present(const TransformView& view, bool editable, int lines,
                            const std::optional<RawBox>& kept) {
    view_ = view;
    lines_ = lines;
    kept_ = kept;
    // It never shrinks, so that the cards stay put from one key to the next.
    const int needed =
        std::max(title_->sizeHint().width() + (switch_ ? kSwitch : 0) + 2, widestLine(view) + kMargin);
    setMinimumWidth(std::clamp(needed + kMargin + kArrow, minimumWidth(), kWidestCard));
    picture_.set(view.array ? std::shared_ptr<const Sight>(view.array, &view.array->sight) : nullptr);
    if (switch_) {
        switch_->setChecked(view.enabled);
        switch_->setEnabled(editable);
    }
    for (QLineEdit* editor : editors_) editor->setEnabled(editable);
    showParameters();
    placeControls();
    update();
}

void TransformCard::showParameters() {
    for (std::size_t i = 0; i < editors_.size(); ++i) {
        QLineEdit* editor = editors_[i];
        const TransformParameter& parameter = view_.parameters[i];
        editor->setToolTip(plainTip(qt(parameter.name + " = " + parameter.text + "\n" + parameter.expected)));
        if (editor->isModified() || editor->text() == qt(parameter.text)) continue;
        editor->setText(qt(parameter.text));
        editor->setCursorPosition(0);
    }
}

void TransformCard::presentThumbnail(const std::string& thumbnail) {
    picture_.set(nullptr, thumbnail);
    update();
}

void TransformCard::setProbed(const std::optional<QPointF>& share) {
    if (std::exchange(probed_, share) != share) update();
}

QRect TransformCard::pictureArea() const {
    const int side = width() - kArrow - 2 * kMargin;
    return {kMargin, kCardTitle, side,
            std::clamp(height() - kCardTitle - kShape - lines_ * kLine - 5,
                       std::min(leastPicture(lines_), side), side)};
}

QRect TransformCard::pictureRect() const {
    return picture_.placeIn(pictureArea());
}

QRect TransformCard::lineRect(int line) const {
    const QRect area = pictureArea();
    return {area.left(), area.bottom() + 2 + kShape + line * kLine, area.width(), kLine};
}

void TransformCard::placeControls() {
    const int indent = switch_ ? kSwitch : 0;
    if (switch_) {
        const int side = style()->pixelMetric(QStyle::PM_IndicatorWidth);
        switch_->setGeometry(kMargin, (kCardTitle + 1 - side) / 2, side, side);
    }
    title_->setGeometry(kMargin + indent, 3, width() - kArrow - kMargin - indent - 2, kCardTitle - 5);
    int names = 0;
    for (const TransformParameter& parameter : view_.parameters)
        names = std::max(names, QFontMetrics(fontOf(Type::Caption)).horizontalAdvance(qt(parameter.name)));
    for (int line = static_cast<int>(view_.drawn.size()); QLineEdit * editor : editors_)
        editor->setGeometry(lineRect(line++).adjusted(names + 6, 2, -1, -1));
}

bool TransformCard::event(QEvent* event) {
    if (event->type() == QEvent::Resize) placeControls();
    if (event->type() == QEvent::Leave) emit hovered(std::nullopt);
    return QWidget::event(event);
}

void TransformCard::keyPressEvent(QKeyEvent* event) {
    if (!view_.array || (event->modifiers() & ~(Qt::ShiftModifier | Qt::KeypadModifier)))
        return QWidget::keyPressEvent(event);
    QPointF way;
    switch (event->key()) {
        case Qt::Key_Left: way = {-1, 0}; break;
        case Qt::Key_Right: way = {1, 0}; break;
        case Qt::Key_Up: way = {0, -1}; break;
        case Qt::Key_Down: way = {0, 1}; break;
        case Qt::Key_Return:
        case Qt::Key_Space: break;
        default: return QWidget::keyPressEvent(event);
    }
    way *= event->modifiers().testFlag(Qt::ShiftModifier) ? 10 : 1;
    const ArrayGrid grid(view_.array->sight.type.shape);
    const auto moved = [](double share, double by, double count) {
        return (std::clamp(std::floor(share * count) + by, 0.0, std::max(count - 1, 0.0)) + 0.5) / count;
    };
    const QPointF from = probed_.value_or(QPointF(0.5, 0.5));
    emit clicked({moved(from.x(), way.x(), static_cast<double>(grid.width)),
                  moved(from.y(), way.y(), static_cast<double>(grid.rows()))});
}

void TransformCard::mouseMoveEvent(QMouseEvent* event) {
    const bool is_inside = view_.array && pictureRect().contains(event->pos());
    setCursor(is_inside ? Qt::CrossCursor : Qt::ArrowCursor);
    emit hovered(is_inside ? std::optional(shareOf(pictureRect(), event->pos())) : std::nullopt);
}

void TransformCard::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || !view_.array) return;
    emit clicked(pictureRect().contains(event->pos()) ? shareOf(pictureRect(), event->pos())
                                                      : probed_.value_or(QPointF(0.5, 0.5)));
}

void TransformCard::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    const QRect frame = rect().adjusted(0, 0, -kArrow - 1, -1);
    if (probed_) painter.fillRect(frame, colour(Ink::Window));
    if (probed_ || hasFocus()) {
        painter.setPen(QPen(colour(Ink::Accent), 1, probed_ ? Qt::SolidLine : Qt::DotLine));
        painter.drawRect(frame);
    }
    const QRect picture = pictureRect();
    if (picture_.empty()) drawBlank(painter, picture, qt(view_.why_empty));
    picture_.draw(painter, pictureArea());
    if (kept_ && view_.array) {
        const ArrayGrid grid(view_.array->sight.type.shape);
        const auto at = [&](double x, double y) {
            return pointIn(picture,
                           {x / static_cast<double>(grid.width), y / static_cast<double>(grid.height)});
        };
        const QRect kept(at(kept_->left, kept_->top), at(kept_->right, kept_->bottom));
        for (const QRect& part : QRegion(picture) - (kept_->empty() ? QRect() : kept))
            painter.fillRect(part, colour(Ink::Page, 0.7F));
    }
    if (probed_ && view_.array) {
        const QPoint at = pointIn(picture, *probed_);
        if (!view_.array->sight.picture.pixels.empty()) drawCrosshair(painter, at);
        if (view_.array->sight.form == Sight::Form::Plot)
            painter.fillRect(at.x(), picture.top(), 1, picture.height(), colour(Ink::Text));
    }
    drawLines(painter);
    // The style's own frames vanish on a dark page.
    const auto outline = [&](const QWidget* control) {
        painter.fillRect(control->geometry() + QMargins(1, 1, 1, 1),
                         colour(control->hasFocus() ? Ink::Accent : Ink::Rule));
    };
    std::ranges::for_each(editors_, outline);
    if (switch_) outline(switch_);

    if (!leads_on_) return;
    const QPointF tip(width() - 1, pictureArea().center().y());
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour(Ink::Secondary));
    painter.drawPolygon(QPolygonF({tip, tip + QPointF(-4, -3.5), tip + QPointF(-4, 3.5)}));
}

void TransformCard::drawLines(QPainter& painter) const {
    painter.setFont(fontOf(Type::Caption));
    const QFontMetrics metrics = painter.fontMetrics();
    const auto write = [&](const QRect& line, Qt::Alignment side, const std::string& text, Ink ink) {
        painter.setPen(colour(ink));
        painter.drawText(line, static_cast<int>(side | Qt::AlignVCenter),
                         metrics.elidedText(qt(text), Qt::ElideRight, line.width()));
    };
    const QRect shape = lineRect(0).translated(0, -kShape);
    if (view_.array) write(shape, Qt::AlignLeft, view_.array->sight.type.to_string(), Ink::Secondary);
    if (linesOf(view_) > 0)
        painter.fillRect(shape.left(), shape.bottom(), shape.width(), 1, colour(Ink::Rule));
    int line = 0;
    for (const auto& [name, value] : view_.drawn) {
        const QRect room = lineRect(line++);
        write(room, Qt::AlignRight, value, Ink::Text);
        write(room.adjusted(0, 0, -metrics.horizontalAdvance(qt(value)) - 3, 0), Qt::AlignLeft, name,
              Ink::Secondary);
    }
    for (const TransformParameter& parameter : view_.parameters)
        write(lineRect(line++), Qt::AlignLeft, parameter.name, Ink::Secondary);
}

TransformCards::TransformCards()
    : row_(new QHBoxLayout), recorded_(new TransformCard({.title = "The run saw"}, false)) {
    recorded_->setObjectName("recordedView");
    recorded_->setFocusPolicy(Qt::NoFocus);
    row_->setContentsMargins(kPadding - kMargin, 0, 0, 5);
    row_->setSpacing(0);
    row_->addWidget(recorded_, 60);
    row_->addStretch(1);
    auto* ground = new Patch(Ink::Page);
    ground->setLayout(row_);
    recorded_->hide();
    setWidget(ground);
    setWidgetResizable(true);
    setFrameShape(NoFrame);
    setFocusPolicy(Qt::NoFocus);

    offerAsPng(named("afterEachStep", ground));
}

void TransformCards::present(const SampleStudy& study, bool editable) {
    const std::vector<TransformView>& views = study.transforms;
    const auto fits = [](const TransformCard* card, const TransformView& view) { return card->fits(view); };
    if (!std::ranges::equal(cards_, views, fits)) rebuild(views);
    const ViewTile& tile = study.tiles[study.chosen];
    const int lines = linesOf(std::ranges::max(views, {}, linesOf));
    widget()->setMinimumHeight(kCardTitle + leastPicture(lines) + kShape + lines * kLine + 10);
    const bool has_box =
        tile.sight && !tile.sight->picture.pixels.empty() && ArrayGrid(tile.sight->type.shape).planes == 1;
    for (std::size_t i = 0; i < views.size(); ++i) {
        TransformView view = views[i];
        // The reason is in the notice, and in the raw picture's place.
        if (!views.front().array && view.enabled) view.why_empty = "Not recomputed";
        cards_[i]->present(view, editable, lines, i == 0 && has_box ? std::optional(tile.box) : std::nullopt);
    }
    const bool differs = tile.record && tile.match == ViewTile::Match::Differs;
    recorded_->setVisible(differs);
    if (!differs) return;
    recorded_->present({.title = recorded_->view().title, .drawn = {{"stored", "thumbnail"}}}, false, lines);
    recorded_->presentThumbnail(tile.record->thumbnail);
}

void TransformCards::rebuild(const std::vector<TransformView>& views) {
    qDeleteAll(std::exchange(cards_, {}));
    for (const TransformView& view : views) {
        const std::size_t transform = cards_.size();
        auto* card = cards_.emplace_back(new TransformCard(view, transform + 1 < views.size()));
        row_->insertWidget(static_cast<int>(transform), card, view.index ? 100 : 80);
        card->show();
        connect(card, &TransformCard::edited, this, &TransformCards::edited);
        connect(card, &TransformCard::hovered, this, [this, transform](const std::optional<QPointF>& share) {
            emit hovered(share ? std::optional(ProbePoint{transform, share->x(), share->y()}) : std::nullopt);
        });
        connect(card, &TransformCard::clicked, this, [this, transform](const QPointF& share) {
            emit clicked({transform, share.x(), share.y()});
        });
    }
}

void TransformCards::setProbed(const ProbePoint& point) {
    for (std::size_t transform = 0; TransformCard * card : cards_) {
        const bool is_probed = transform++ == point.transform && card->view().array;
        card->setProbed(is_probed ? std::optional(QPointF(point.x, point.y)) : std::nullopt);
    }
}

}  // namespace feedscope
