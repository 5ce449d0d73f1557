#include "widgets/views/row_panel.h"

#include <QClipboard>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QLineEdit>
#include <QPushButton>
#include <QStackedLayout>

#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/views/stage_cards.h"

namespace feedscope {

RowPanel::RowPanel(WindowContext& context)
    : heading_(named("rowHeading", new HeadingLine)),
      replay_(
          smallButton("replay", tr("Replay…"),
                      tr("Show the command that makes this step again, with each row after each transform"))),
      why_no_replay_(named("whyNoReplay", new Paragraph(Type::Caption, Ink::Secondary, 2))),
      command_(named("replayCommand", new QLineEdit)),
      command_box_(commandBox()),
      stages_(named("stages", new StageCards)),
      unstored_(named("unstoredRows", new ListingView(context.navigator, context.cards))),
      forms_(new QStackedLayout) {
    replay_->setCheckable(true);
    command_box_->hide();
    forms_->addWidget(stages_);
    forms_->addWidget(unstored_);
    auto* title = new QHBoxLayout;
    title->addWidget(heading_, 1);
    title->addWidget(replay_);
    QVBoxLayout* column = panel({why_no_replay_, command_box_, holding(forms_)});
    column->insertLayout(0, title);
    setLayout(column);
    connect(replay_, &QPushButton::toggled, command_box_, &QWidget::setVisible);
}

QWidget* RowPanel::commandBox() {
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setPixelSize(fontOf(Type::Caption).pixelSize());
    command_->setFont(font);
    command_->setReadOnly(true);
    command_->setAccessibleName(tr("Replay command"));
    outlineInTheDark(command_);
    QPushButton* copy = smallButton("copyReplay", tr("Copy"), tr("Copy the command"));
    connect(copy, &QPushButton::clicked, this,
            [this] { QGuiApplication::clipboard()->setText(command_->text()); });
    auto* advice = new Paragraph(Type::Caption, Ink::Secondary, 2);
    advice->present(
        tr("Add the script's own arguments at the end, and run it as you ran the script. The step then "
           "appears here."),
        tr("Add the script's own arguments"));
    auto* line = new QHBoxLayout;
    line->addWidget(command_, 1);
    line->addWidget(copy);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 3);
    column->setSpacing(3);
    column->addLayout(line);
    column->addWidget(advice);
    return holding(column);
}

void RowPanel::present(const StoredStep& step, const ViewTile* row, std::optional<std::int64_t> sample) {
    const bool is_wanted = step.may_be_replayed && (!row || row->strip.empty());
    const bool is_offered = step.may_be_replayed && step.why_no_replay.empty();
    replay_->setVisible(is_offered);
    if (!is_offered) replay_->setChecked(false);
    why_no_replay_->setVisible(is_wanted && !is_offered);
    why_no_replay_->present(tr("This step cannot be replayed: %1.").arg(qt(step.why_no_replay)));
    if (command_->text() != qt(step.replay_command)) {
        command_->setText(qt(step.replay_command));
        command_->setCursorPosition(0);
        command_->setToolTip(plainTip(command_->text()));
    }
    if (!row) return presentUnstored(step.unstored, sample);

    QStringList caption{qt(row->origin), qt(row->label)};
    if (row->has_sample) caption << tr("row %1").arg(row->delivery->row);
    if (row->is_odd())
        caption << tr("%1 times the usual row's values").arg(qt(format_wide_figure(row->oddness)));
    caption.removeAll(QString());
    heading_->present({row->name(), caption.join(" · ").toStdString()},
                      is_wanted && is_offered && row->look->text.empty() ? tr("To see each transform:") : "");
    stages_->present(*row);
    forms_->setCurrentWidget(stages_);
}

void RowPanel::presentUnstored(const Listing& listing, std::optional<std::int64_t> sample) {
    heading_->present(listing.heading);
    unstored_->present(listing);
    forms_->setCurrentWidget(unstored_);
    for (int row = 0; row < std::ssize(listing.rows); ++row) {
        if (listing.rows[row].link->selection.sample == sample)
            unstored_->scrollTo(unstored_->model()->index(row, 0));
    }
}

}  // namespace feedscope
