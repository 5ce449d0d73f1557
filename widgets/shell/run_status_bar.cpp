#include "widgets/shell/run_status_bar.h"

#include <QBoxLayout>
#include <QPainter>

#include "widgets/common/parts.h"
#include "widgets/common/workspace.h"
#include "widgets/work/own_run.h"
#include "widgets/work/server_link.h"

namespace feedscope {
namespace {

TextLine* field(const char* name, Ink ink = Ink::Secondary) {
    auto* line = new TextLine(Type::Caption, ink);
    line->setObjectName(name);
    return line;
}

// What the window is doing, where that is not the session's own state.
QString activityOf(const Workspace& workspace) {
    const OwnRun& run = workspace.ownRun();
    if (run.isStopping() && run.link() && run.link()->phase == LinkState::Phase::Lost)
        return RunStatusBar::tr("Stopping once reconnected… Stop again leaves it running");
    if (run.isStopping())
        return run.isScript() ? RunStatusBar::tr("Stopping… Stop again ends it at once")
                              : RunStatusBar::tr("Stopping…");
    if (workspace.isStarting()) return RunStatusBar::tr("Starting…");
    if (workspace.isOpening()) return RunStatusBar::tr("Opening…");
    if (workspace.overview()) return {};
    if (!workspace.isOpen()) return RunStatusBar::tr("Nothing is open");
    const bool is_ready =
        workspace.needsItsScript() ? workspace.whyNotRunnable().empty() : workspace.pipeline() != nullptr;
    return is_ready ? RunStatusBar::tr("Ready to run") : RunStatusBar::tr("Not ready to run");
}

QString serverOf(const Workspace& workspace) {
    const Host* host = workspace.link().state() ? &workspace.link().host() : workspace.ownRun().server();
    return host ? RunStatusBar::tr("following %1").arg(qt(host->to_string())) : QString();
}

}  // namespace

class Dot : public QWidget {
public:
    Dot() { setFixedSize(7, 7); }

    void setInk(Ink ink) {
        if (std::exchange(ink_, ink) != ink) update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour(ink_));
        painter.drawEllipse(rect());
    }

private:
    Ink ink_ = Ink::Compute;
};

RunStatusBar::RunStatusBar(const Workspace& workspace)
    : workspace_(workspace),
      dot_(new Dot),
      state_(field("state", Ink::Text)),
      server_(field("server")),
      details_(new QWidget),
      file_(field("sessionFile")),
      size_(field("sessionSize")),
      events_lost_(field("eventsLost")),
      violations_(field("violationCount")),
      setup_(field("setup")),
      memory_(field("memory")) {
    file_->setElideMode(Qt::ElideMiddle);
    auto* details = new QHBoxLayout(details_);
    details->setContentsMargins(4, 0, 0, 0);
    details->setSpacing(10);
    for (TextLine* line : {file_, size_, events_lost_, violations_, setup_, memory_}) {
        line == setup_ ? details->addStretch() : details->addWidget(Patch::rule(Qt::Vertical));
        details->addWidget(line);
    }

    auto* all = new QWidget;
    auto* row = new QHBoxLayout(all);
    row->setContentsMargins(kPadding - 2, 1, kPadding - 2, 1);
    row->setSpacing(6);
    row->addWidget(dot_);
    row->addWidget(state_);
    row->addWidget(server_);
    row->addWidget(details_, 1);
    row->addStretch();
    // Permanent, or a menu's empty status tip would hide it.
    addPermanentWidget(all, 1);
    setSizeGripEnabled(false);

    connect(&workspace, &Workspace::changed, this, &RunStatusBar::present);
    present();
}

void RunStatusBar::present() {
    const Overview* overview = workspace_.overview();
    const StatusLine status = overview ? overview->status : StatusLine{Ink::Compute};
    const QString activity = activityOf(workspace_);
    dot_->setInk(status.ink);
    state_->setText(activity.isEmpty() ? qt(status.state) : activity);
    server_->setText(serverOf(workspace_));
    server_->setVisible(!server_->text().isEmpty());
    details_->setVisible(overview != nullptr);
    file_->setText(shortPath(workspace_.session()));
    file_->setToolTip(plainTip(tr("The session is saved as\n%1").arg(qt(workspace_.session().native()))));
    size_->setText(qt(status.size));
    events_lost_->setText(qt(status.events_lost));
    violations_->setText(qt(status.violations));
    setup_->setText(qt(status.setup));
    memory_->setText(qt(status.memory));
    // Only the path gives way in a narrow window.
    for (TextLine* line : {state_, server_, size_, events_lost_, violations_, setup_, memory_}) {
        line->setMinimumWidth(line->sizeHint().width());
    }
}

}  // namespace feedscope
