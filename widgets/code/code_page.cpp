#include "widgets/code/code_page.h"

#include <QComboBox>
#include <QScrollArea>
#include <QStandardItemModel>

#include "widgets/code/flame_view.h"
#include "widgets/code/source_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/common/titled_listing.h"

namespace feedscope {
namespace {

constexpr int kSelectedScope = static_cast<int>(CodeRequest::Scope::Selected);

QVBoxLayout* unpaddedColumn() {
    QVBoxLayout* column = panel({}, 0);
    column->setContentsMargins(0, 0, 0, 0);
    return column;
}

}  // namespace

CodePage::CodePage(WindowContext& context)
    : Page(context),
      problem_accent_(new Patch(Ink::Violation)),
      problem_(named("codeProblem", new Paragraph(Type::Body, Ink::Text, 3))),
      scope_(named("codeScope", new QComboBox)),
      sampled_(named("sampled", new HeadingLine)),
      flame_(named("flameGraph", new FlameView)),
      flame_scroller_(new QScrollArea),
      stack_(makeLineList("stack", &CodeView::stack)),
      top_(makeLineList("topLines", &CodeView::top)),
      source_heading_(new HeadingLine),
      why_no_text_(named("whyNoSource", new Paragraph(Type::Body, Ink::Secondary, 4))),
      source_(named("source", new SourceView)),
      query_(reportAs("Could not read the stacks")) {
    flame_scroller_->setFrameShape(QFrame::NoFrame);
    flame_scroller_->setFocusPolicy(Qt::NoFocus);
    flame_scroller_->setWidgetResizable(true);
    flame_scroller_->setWidget(flame_);
    flame_scroller_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);

    setMinimumWidth(720);
    QVBoxLayout* rows = unpaddedColumn();
    rows->addWidget(problemRow());
    rows->addLayout(scopeRow());
    rows->addLayout(above_source_ = unpaddedColumn(), 2);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(columns_ = sideBySide({listColumn(), sourceColumn()}), 3);
    above_source_->addWidget(flame_scroller_);
    setLayout(rows);
    setTabOrder(scope_, flame_);
    forget();

    connect(scope_, &QComboBox::activated, this, &CodePage::refresh);
    connect(flame_, &FlameView::chosen, this, &CodePage::choose);
    connect(flame_, &FlameView::movedTo, this, [this](const QRect& box) {
        flame_scroller_->ensureVisible(0, box.center().y(), 0, box.height() / 2);
    });
    connect(&navigator(), &Navigator::moved, this, &CodePage::followSelection);
}

// The flame graph needs as much width as the source does.
void CodePage::resizeEvent(QResizeEvent*) {
    constexpr int kWide = 1000;
    const bool is_wide = width() >= kWide;
    QVBoxLayout* const place = is_wide ? beside_source_ : above_source_;
    if (place->indexOf(flame_scroller_) < 0) {
        (is_wide ? above_source_ : beside_source_)->removeWidget(flame_scroller_);
        place->insertWidget(0, flame_scroller_, 2);
        setTabOrder(scope_, flame_);
    }
    columns_->setStretch(0, is_wide ? 50 : 38);
    columns_->setStretch(2, is_wide ? 50 : 62);
}

QWidget* CodePage::problemRow() {
    QVBoxLayout* text = unpaddedColumn();
    text->addWidget(problem_);
    QVBoxLayout* column = unpaddedColumn();
    column->addLayout(accented(problem_accent_, text));
    column->addWidget(Patch::rule(Qt::Horizontal));
    return problem_row_ = holding(column);
}

QLayout* CodePage::scopeRow() {
    scope_->addItems({tr("The verdict's steps"), tr("Whole run"), {}});
    scope_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    scope_->setAccessibleName(tr("Scope"));
    scope_->setFont(fontOf(Type::Body));
    scope_->setFixedHeight(22);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 5, kPadding, 5);
    row->setSpacing(8);
    row->addWidget(sampled_, 1);
    row->addWidget(scope_);
    return row;
}

TitledListing* CodePage::makeLineList(const char* name, LineList CodeView::*list) {
    ListingView* rows = makeListing(name);
    rows->setChoosable();
    connect(rows, &ListingView::rowChosen, this,
            [this, list](int row) { choose((view_.*list).frames.at(row)); });
    return new TitledListing(rows);
}

QWidget* CodePage::listColumn() {
    QVBoxLayout* column = unpaddedColumn();
    column->addWidget(stack_);
    column->addWidget(top_, 1);
    return holding(beside_source_ = column);
}

QWidget* CodePage::sourceColumn() {
    QVBoxLayout* head = panel({source_heading_, why_no_text_});
    head->setContentsMargins(kPadding, 5, kPadding, 3);
    source_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    QVBoxLayout* column = unpaddedColumn();
    column->addLayout(head);
    column->addWidget(source_, 1);
    return holding(column);
}

// A new selection becomes the scope, and its stack's line or its top line is shown.
void CodePage::followSelection() {
    const Selection& selection = navigator().selection();
    if (!isVisible()) chosen_.reset();
    if (std::exchange(seen_, selection) == selection) return;
    chosen_.reset();
    const Selection scope{selection.steps, selection.sample};
    scope_->setItemText(kSelectedScope,
                        scope.empty() ? tr("Selected steps") : tr("Selected %1").arg(qt(scope.to_string())));
    static_cast<QStandardItemModel*>(scope_->model())->item(kSelectedScope)->setEnabled(!scope.empty());
    scope_->setCurrentIndex(scope.empty() ? 0 : kSelectedScope);
    refresh();
}

void CodePage::choose(const Frame& line) {
    chosen_ = line;
    refresh();
}

void CodePage::refresh() {
    if (!isVisible() || !workspace().overview()) return;
    if (navigator().selection() != seen_) return followSelection();
    presentProblem();
    if (!follower_) follower_ = std::make_shared<CodeFollower>(workspace().session());
    const CodeRequest request{static_cast<CodeRequest::Scope>(scope_->currentIndex()), seen_, chosen_};
    query_.ask([this, follower = follower_, request](const std::stop_token& stop) -> Background::Reply {
        return [this, view = follower->look(request, stop)] { present(view); };
    });
}

void CodePage::forget() {
    query_.cancel();
    follower_.reset();
    seen_ = Selection::of_step(-1);  // unlike any, so that the next is followed
    problem_row_->hide();
    present({});
}

void CodePage::presentProblem() {
    problem_row_->setVisible(!seen_.stack.empty());
    if (seen_.stack.empty()) return;
    const Overview& overview = *workspace().overview();
    const Link here{seen_, PageId::Code};
    const std::vector<ListingRow>& problems = overview.problems.rows;
    if (const auto row = std::ranges::find(problems, here, &ListingRow::link); row != problems.end()) {
        problem_accent_->setInk(row->cells.front().key.value_or(Ink::Wait));
        return problem_->present(qt(row->cells.back().text));
    }
    const std::optional<StallBanner>& stall = overview.stall;
    const QString now = stall ? qt(stall->title + ", " + stall->clock + " so far. " + stall->text)
                        : overview.state.is_live() ? tr("The stall is over.")
                                                   : tr("The run has ended.");
    const bool is_current = stall && stall->link == here;
    problem_accent_->setInk(stall ? stall->ink : Ink::Compute);
    problem_->present(is_current ? now : now + tr(" The stack below is as it was when you chose it."),
                      stall ? qt(stall->title) : "");
}

void CodePage::present(CodeView view) {
    constexpr int kMostStackRows = 7;
    view_ = std::move(view);
    sampled_->present({"Making batches", view_.sampled});
    flame_->present(view_.flame, view_.line, view_.why_empty);
    flame_scroller_->setMaximumHeight(flame_->minimumHeight());
    flame_scroller_->setMinimumHeight(std::min(flame_->minimumHeight(), 4 * FlameView::kRowHeight));

    auto* const stack = stack_->findChild<ListingView*>();
    const bool is_new_stack = stack->listing() != view_.stack.listing;
    stack_->setVisible(!view_.stack.frames.empty());
    stack_->present(view_.stack.listing, kMostStackRows, kMostStackRows);
    const std::vector<ListingRow>& frames = view_.stack.listing.rows;
    if (const auto row = std::ranges::find(frames, true, &ListingRow::is_current);
        is_new_stack && row != frames.end())
        stack->scrollTo(stack->model()->index(static_cast<int>(row - frames.begin()), 0));
    top_->present(view_.top.listing, 2, INT_MAX);

    const AnnotatedSource& source = view_.source;
    source_heading_->present(source.heading);
    source_heading_->setToolTip(plainTip(qt(source.path)));
    why_no_text_->setVisible(!source.why_no_text.empty());
    why_no_text_->present(qt(source.why_no_text + " It was " + source.path + "."));
    source_->present(source, view_.line ? view_.line->line : 0);
}

}  // namespace feedscope
