#include "widgets/pipeline/script_view.h"

#include <QVBoxLayout>

#include "feedscope/analysis/script_terms.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/common/titled_listing.h"
#include "widgets/script/command_editor.h"

namespace feedscope {

ScriptView::ScriptView(WindowContext& context)
    : workspace_(context.workspace),
      command_(new CommandEditor(context.workspace.script())),
      recorded_(new QWidget),
      reason_(named("whyNoRun", new Paragraph(Type::Body, Ink::Secondary, 6))),
      reason_panel_(holding(panel({reason_}))) {
    auto* listings = new QVBoxLayout(recorded_);
    for (std::size_t index = 0; const char* name : {"scriptFacts", "loaderSettings"}) {
        sections_[index] = new TitledListing(named(name, new ListingView(context.navigator, context.cards)));
        listings->addWidget(Patch::rule(Qt::Horizontal));
        listings->addWidget(sections_[index++]);
    }
    auto* contents = new Patch(Ink::Page);
    auto* column = new QVBoxLayout(contents);
    for (QVBoxLayout* layout : {listings, column}) {
        layout->setContentsMargins(0, 0, 0, 0);
        layout->setSpacing(0);
    }
    column->addWidget(reason_panel_);
    column->addWidget(command_);
    column->addWidget(recorded_);
    column->addStretch(1);

    setWidget(contents);
    setWidgetResizable(true);
    setFrameShape(NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void ScriptView::present() {
    const ScriptForm* form = workspace_.script().form();
    const Overview* overview = workspace_.overview();
    command_->setVisible(form != nullptr);
    if (form) command_->present();
    reason_->present(reason());
    reason_panel_->setVisible(!reason_->text().isEmpty());
    recorded_->setVisible(overview != nullptr);
    if (!overview) return;
    for (std::size_t index = 0; const Listing& listing : script_settings(overview->info)) {
        const auto rows = static_cast<int>(listing.rows.size());
        sections_.at(index++)->present(listing, rows, rows);
    }
}

QString ScriptView::reason() const {
    const ScriptForm* form = workspace_.script().form();
    if (!form) return qt(workspace_.whyNotRunnable());
    if (!workspace_.overview()) return {};
    QStringList sentences;
    if (form->launcher.isEmpty())
        sentences << tr("A session does not record its command. Fill it in to run the script again.");
    if (const std::string host = workspace_.otherHost(); !host.empty() && form->host.isEmpty())
        sentences << tr("It ran on %1. Without a host, it runs on this machine.").arg(qt(host));
    return sentences.join(' ');
}

}  // namespace feedscope
