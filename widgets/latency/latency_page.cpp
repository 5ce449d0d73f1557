#include "widgets/latency/latency_page.h"

#include <QComboBox>
#include <QSpinBox>
#include <QStandardItemModel>
#include <limits>

#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"

namespace feedscope {
namespace {

enum ScopeEntry { WholeRun, OneEpoch, SelectedSteps };

QVBoxLayout* tightColumn() {
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    return column;
}

}  // namespace

void LatencyPage::Table::addTo(QVBoxLayout* column, int stretch) const {
    QVBoxLayout* head = panel({heading});
    head->setContentsMargins(kPadding, 5, kPadding, 3);
    column->addLayout(head);
    rows->setSizePolicy(QSizePolicy::Preferred, stretch > 0 ? QSizePolicy::Ignored : QSizePolicy::Fixed);
    if (stretch == 0) rows->showAllRows();
    column->addWidget(rows, stretch);
}

void LatencyPage::Table::present(const Listing& listing) const {
    heading->present(listing.heading);
    rows->present(listing);
}

LatencyPage::LatencyPage(WindowContext& context)
    : Page(context),
      waiting_(named("latencyWaiting", new Paragraph(Type::Body, Ink::Secondary, 4))),
      scope_(named("latencyScope", new QComboBox)),
      epoch_(named("latencyEpoch", new QSpinBox)),
      scope_size_(named("latencyScopeSize", new TextLine(Type::Caption, Ink::Secondary))),
      measures_(makeTable("latencyMeasures")),
      slowest_(makeTable("slowestSamples")),
      histogram_(makeChart("histogram", {42, 22, 22, 17})),
      meaning_(new Paragraph(Type::Caption, Ink::Secondary, 3)),
      by_tier_(makeTable("latencyByTier")),
      by_epoch_(makeTable("latencyByEpoch")),
      query_(reportAs("Could not read the latencies")) {
    setMinimumWidth(720);
    QVBoxLayout* rows = tightColumn();
    QVBoxLayout* waiting = tightColumn();
    waiting->addWidget(waiting_);
    rows->addWidget(waiting_row_ = holding(accented(new Patch(Ink::Wait), waiting)));
    rows->addLayout(scopeRow());
    rows->addWidget(Patch::rule(Qt::Horizontal));
    QHBoxLayout* columns = sideBySide({leftColumn(), rightColumn()});
    columns->setStretch(0, 53);
    columns->setStretch(2, 47);
    rows->addLayout(columns, 1);
    setLayout(rows);
    forget();

    connect(scope_, &QComboBox::activated, this, &LatencyPage::refresh);
    connect(epoch_, &QSpinBox::valueChanged, this, &LatencyPage::refresh);
    connect(&navigator(), &Navigator::moved, this, &LatencyPage::followSelection);
    connect(measures_.rows->selectionModel(), &QItemSelectionModel::currentChanged, this,
            [this](const QModelIndex& row) {
                const auto measure = static_cast<LatencyMeasure>(row.row());
                if (row.isValid() && std::exchange(measure_, measure) != measure) refresh();
            });
}

LatencyPage::Table LatencyPage::makeTable(const char* name) {
    return {new HeadingLine, makeListing(name)};
}

QLayout* LatencyPage::scopeRow() {
    scope_->addItems({tr("Whole run"), tr("One epoch"), {}});
    scope_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    scope_->setAccessibleName(tr("Scope"));
    epoch_->setAccessibleName(tr("Epoch"));
    epoch_->setMinimumWidth(60);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 5, kPadding, 5);
    row->setSpacing(8);
    row->addWidget(new TextLine(Type::Body, Ink::Secondary, tr("Scope")));
    for (QWidget* control : std::initializer_list<QWidget*>{scope_, epoch_}) {
        control->setFont(fontOf(Type::Body));
        control->setFixedHeight(22);
        row->addWidget(control);
    }
    row->addWidget(scope_size_, 1);
    return row;
}

QWidget* LatencyPage::leftColumn() {
    QVBoxLayout* column = tightColumn();
    measures_.addTo(column, 0);
    column->addWidget(Patch::rule(Qt::Horizontal));
    slowest_.addTo(column, 1);
    return holding(column);
}

QWidget* LatencyPage::rightColumn() {
    histogram_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    histogram_->setMinimumHeight(150);
    QVBoxLayout* plot = panel({});
    plot->addWidget(histogram_, 1);
    plot->addWidget(meaning_);
    QVBoxLayout* column = tightColumn();
    column->addLayout(plot, 8);
    QVBoxLayout* tiers = tightColumn();
    tiers->addWidget(Patch::rule(Qt::Horizontal));
    by_tier_.addTo(tiers, 0);
    column->addWidget(holding(tiers));

    column->addWidget(Patch::rule(Qt::Horizontal));
    by_epoch_.addTo(column, 5);
    return holding(column);
}

// A newly selected range becomes the scope, and clearing the selection returns to the whole run.
void LatencyPage::followSelection() {
    const std::optional<StepRange> steps = navigator().selection().steps;
    if (std::exchange(seen_steps_, steps) == steps) return;
    if (steps && steps->first < steps->last) {
        range_ = steps;
        scope_->setItemText(SelectedSteps, tr("Selected %1").arg(qt(Selection{steps}.to_string())));
        static_cast<QStandardItemModel*>(scope_->model())->item(SelectedSteps)->setEnabled(true);
        scope_->setCurrentIndex(SelectedSteps);
    } else if (!steps && scope_->currentIndex() == SelectedSteps) {
        scope_->setCurrentIndex(WholeRun);
    }
    refresh();
}

std::optional<StepRange> LatencyPage::scope() const {
    if (scope_->currentIndex() == SelectedSteps) return range_;
    if (scope_->currentIndex() == WholeRun) return std::nullopt;
    const EpochIndex& epochs = workspace().overview()->epochs;
    StepRange steps = epochs.steps_of(epoch_->value()).value_or(StepRange{0, -1});
    // Open-ended, or a live epoch would be read anew at each step.
    if (epoch_->value() == epochs.latest()) steps.last = std::numeric_limits<std::int64_t>::max() / 2;
    return steps;
}

void LatencyPage::refresh() {
    if (!isVisible() || !workspace().overview()) return;
    const QString by_stage = qt(workspace().overview()->verdict.by_stage);
    by_tier_.rows->parentWidget()->setVisible(workspace().overview()->info.offers().tiers);
    waiting_row_->setVisible(!by_stage.isEmpty());
    waiting_->present(
        by_stage + tr(" The times below can rank the stages otherwise: they include work that nobody waited "
                      "for and waiting for a core, and a median hides the few slow batches."),
        by_stage);
    epoch_->setVisible(scope_->currentIndex() == OneEpoch);
    {
        const EpochIndex& epochs = workspace().overview()->epochs;
        const QSignalBlocker quiet(epoch_);
        const auto bounded = [](std::int64_t epoch) {
            return static_cast<int>(std::min<std::int64_t>(epoch, std::numeric_limits<int>::max()));
        };
        epoch_->setRange(bounded(epochs.lowest()), bounded(epochs.highest()));
    }
    if (!follower_ || follower_->session() != workspace().session()) {
        query_.cancel();
        follower_ = std::make_shared<LatencyFollower>(workspace().session());
    }
    query_.ask([this, follower = follower_, request = LatencyRequest{scope(), measure_},
                selection = navigator().selection()](const std::stop_token&) -> Background::Reply {
        return [this, view = std::make_shared<const LatencyView>(follower->look(request, selection))] {
            present(*view);
            if (!view->progress.empty()) refresh();
        };
    });
}

void LatencyPage::forget() {
    query_.cancel();
    follower_.reset();
    range_.reset();
    scope_->setCurrentIndex(WholeRun);
    scope_->setItemText(SelectedSteps, tr("Selected steps: drag across Overview"));
    static_cast<QStandardItemModel*>(scope_->model())->item(SelectedSteps)->setEnabled(false);
    epoch_->hide();
    const QSignalBlocker quiet(epoch_);  // the next session is not there to be asked yet
    epoch_->setRange(0, 0);
    present({});
}

void LatencyPage::present(const LatencyView& view) {
    scope_size_->setText(qt(view.progress.empty() ? view.scope : view.progress));

    measures_.present(view.measures);
    if (!view.measures.rows.empty()) {
        // Its rows lead nowhere, but the current one is the measure on the right.
        measures_.rows->setFocusPolicy(Qt::StrongFocus);
        measures_.rows->setCurrentIndex(measures_.rows->model()->index(static_cast<int>(measure_), 0));
    }
    slowest_.present(view.slowest);
    histogram_->present(view.histogram);
    histogram_->setHighlight(view.selected_bar ? std::optional<ChartView::Highlight>(
                                                     {view.selected_bar->first, view.selected_bar->second})
                                               : std::nullopt);
    meaning_->present(qt(view.meaning));
    by_tier_.present(view.by_tier);
    by_epoch_.present(view.by_epoch);
}

}  // namespace feedscope
