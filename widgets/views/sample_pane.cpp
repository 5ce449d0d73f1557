#include "widgets/views/sample_pane.h"

#include <QStackedLayout>
#include <QToolButton>

#include "widgets/common/chart_view.h"
#include "widgets/common/parts.h"
#include "widgets/views/probe_panel.h"
#include "widgets/views/transform_cards.h"
#include "widgets/views/view_sheet.h"

namespace feedscope {

QToolButton* arrowButton(const char* name, Qt::ArrowType way, const QString& tip) {
    auto* button = named(name, new QToolButton);
    button->setArrowType(way);
    button->setToolTip(tip);
    button->setAccessibleName(tip);
    button->setFixedSize(22, 22);
    return button;
}

SamplePane::SamplePane()
    : raw_heading_(named("rawHeading", new HeadingLine)),
      raw_(named("rawPicture", new RawPicture)),
      raw_plot_(named("rawPlot", new ChartView({42, 14, 12, 17}))),
      raw_forms_(new QStackedLayout),
      grid_heading_(new HeadingLine),
      earlier_(arrowButton("earlierEpochs", Qt::LeftArrow, tr("Earlier epochs"))),
      grid_(named("viewGrid", new ViewSheet)),
      transforms_heading_(new HeadingLine),
      steps_(new TransformCards) {
    setFocusProxy(grid_);
    raw_plot_->setHeadingShown(false);
    raw_forms_->addWidget(raw_);
    raw_forms_->addWidget(raw_plot_);

    auto* later = arrowButton("laterEpochs", Qt::RightArrow, tr("Later epochs"));
    auto* grid_title = new QHBoxLayout;
    grid_title->setContentsMargins(3, 0, 3, 0);
    grid_title->setSpacing(1);
    grid_title->addWidget(grid_heading_, 1);
    grid_title->addSpacing(6);
    for (QToolButton* button : {earlier_, later}) {
        button->setAutoRaise(true);
        button->setFixedSize(18, 18);
        grid_title->addWidget(button);
    }
    QVBoxLayout* grid = panel({grid_}, 2);
    grid->setContentsMargins(kPadding - 3, 5, kPadding - 3, 2);
    grid->insertLayout(0, grid_title);

    QWidget* top = holding(sideBySide({holding(panel({raw_heading_, holding(raw_forms_)})), holding(grid)}));
    top->layout()->setContentsMargins(0, 0, 0, 0);
    top->setMinimumHeight(200);
    steps_->setMinimumHeight(200);
    for (QWidget* half : std::initializer_list<QWidget*>{top, steps_})
        half->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    QVBoxLayout* transforms_title = panel({transforms_heading_});
    transforms_title->setContentsMargins(kPadding, 5, kPadding, 2);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addWidget(top, 53);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(transforms_title);
    rows->addWidget(steps_, 47);

    connect(earlier_, &QToolButton::clicked, this, [this] { turnEpochs(-1); });
    connect(later, &QToolButton::clicked, this, [this] { turnEpochs(1); });
    connect(grid_, &ViewSheet::chosen, this, &SamplePane::chosen);
    connect(raw_, &RawPicture::chosen, this, &SamplePane::chosen);
    connect(raw_, &RawPicture::hovered, this, [this](const std::optional<QPointF>& share) {
        hover(share ? std::optional(ProbePoint{0, share->x(), share->y()}) : std::nullopt);
    });
    connect(raw_, &RawPicture::clicked, this, [this](const QPointF& at) { pin({0, at.x(), at.y()}); });
    connect(steps_, &TransformCards::hovered, this, &SamplePane::hover);
    connect(steps_, &TransformCards::clicked, this, &SamplePane::pin);
    connect(steps_, &TransformCards::edited, this, &SamplePane::edited);
}

void SamplePane::probeInto(ProbePanel* panel) {
    probe_ = panel;
}

void SamplePane::present(std::shared_ptr<const SampleStudy> study, bool editable) {
    study_ = std::move(study);
    if (!study_) return showProbe();
    const TransformArray* raw = study_->transforms.front().array.get();
    const bool is_plot = raw && raw->sight.form == Sight::Form::Plot;
    raw_heading_->present(study_->raw_heading);
    raw_->present(*study_, boxes_);
    raw_forms_->setCurrentIndex(is_plot ? 1 : 0);
    if (is_plot) raw_plot_->present(raw->sight.plot);
    grid_heading_->present(study_->grid_heading);
    earlier_->setEnabled(study_->key.epoch >= study_->epochs_shown);
    grid_->present(study_->tiles, {SampleStudy::kColumns, study_->column_titles, study_->row_titles},
                   study_->chosen);
    const bool has_transforms = study_->transforms.size() > 1;
    const QString hint = !has_transforms ? tr("No transform acts on this field")
                         : editable      ? tr("Edit or switch off a transform to redraw")
                                         : tr("As recorded");
    transforms_heading_->present(study_->transforms_heading, raw ? hint : "");
    steps_->present(*study_, editable);
    showProbe();
}

void SamplePane::setBoxes(RawPicture::Boxes boxes) {
    boxes_ = boxes;
    if (study_) raw_->present(*study_, boxes);
}

void SamplePane::showEvent(QShowEvent*) {
    showProbe();
}

void SamplePane::turnEpochs(int pages) {
    if (!study_) return;
    PickKey key = study_->key;
    key.epoch += pages * study_->epochs_shown;
    emit chosen({Selection::of_pick(key)});
}

void SamplePane::hover(const std::optional<ProbePoint>& point) {
    if (std::exchange(hovered_, point) != point) showProbe();
}

void SamplePane::pin(const ProbePoint& point) {
    pinned_ = point;
    hovered_.reset();
    showProbe();
    emit probed();
}

void SamplePane::showProbe() {
    if (!probe_ || !isVisible()) return;
    if (!study_) return probe_->presentNothing({}, false);
    const std::vector<TransformView>& views = study_->transforms;
    // Where the chosen transform has no array, the nearest before it that has one stands in.
    const auto shown = [&](ProbePoint point) {
        point.transform = std::min(point.transform, views.size() - 1);
        while (point.transform > 0 && !views[point.transform].array) --point.transform;
        return point;
    };
    const ProbePoint pinned = shown(pinned_.value_or(ProbePoint{views.size()}));
    steps_->setProbed(pinned);
    raw_->setMarked(pinned_ && pinned.transform == 0 ? std::optional(QPointF(pinned.x, pinned.y))
                                                     : std::nullopt);
    if (!views.front().array) return probe_->presentNothing(tr("The probe needs the sample's data."), true);
    probe_->present(views, hovered_ ? shown(*hovered_) : pinned);
}

}  // namespace feedscope
