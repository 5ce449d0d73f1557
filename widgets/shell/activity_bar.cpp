#include "widgets/shell/activity_bar.h"

#include <QClipboard>
#include <QDateTime>
#include <QGuiApplication>
#include <QLineEdit>
#include <QPushButton>

#include "feedscope/base/units.h"
#include "widgets/common/parts.h"
#include "widgets/common/workspace.h"
#include "widgets/shell/banner.h"
#include "widgets/work/exporter.h"
#include "widgets/work/own_run.h"
#include "widgets/work/server_link.h"

namespace feedscope {

class LinkBanner : public Banner {
public:
    using Banner::Banner;

    // Hidden while all is well. Without a `state`, the host is not looked at.
    void present(const LinkState* state, const Host* host) {
        const LinkState::Phase phase = state ? state->phase : LinkState::Phase::Closed;
        setVisible(phase == LinkState::Phase::Connecting || phase == LinkState::Phase::Lost);
        if (phase != LinkState::Phase::Lost) lost_at_ = {};
        if (isHidden()) return;
        const QString name = qt(host->to_string());
        if (phase == LinkState::Phase::Connecting) {
            return Banner::present(
                Notice::Level::Note, tr("Connecting"),
                state->received_bytes == 0
                    ? tr("Waiting for %1 to answer.").arg(name)
                    : tr("Received %1 from %2.").arg(qt(format_bytes(state->received_bytes)), name));
        }
        if (lost_at_.isNull()) lost_at_ = QDateTime::currentDateTime().addSecs(-qRound(state->silent_s));
        Banner::present(Notice::Level::Warning, tr("Connection lost"),
                        tr("No answer from %1 since %2, so the pages are as of then. Trying again. %3")
                            .arg(name, lost_at_.toString("HH:mm:ss"), qt(state->reason)));
    }

private:
    QDateTime lost_at_;
};

ActivityBar::ActivityBar(Workspace& workspace)
    : workspace_(workspace),
      link_(new LinkBanner("link")),
      run_link_(new LinkBanner("runLink")),
      ending_(new Banner("ending")),
      installing_(new Banner("installHint")),
      install_(named("install", new QLineEdit)),
      elsewhere_(new Banner("runElsewhere")),
      exporting_(new Banner("exporting")) {
    const auto add = [this](Banner* banner, const char* name, const QString& text, const QString& tip,
                            const std::function<void()>& command) {
        QPushButton* button = smallButton(name, text, tip);
        connect(button, &QPushButton::clicked, this, command);
        banner->layout()->addWidget(button);
        return button;
    };
    OwnRun& run = workspace.ownRun();
    install_->setReadOnly(true);
    install_->setAccessibleName(tr("The command that installs it"));
    installing_->present(Notice::Level::Error, tr("To install it"), {});
    auto* install_row = static_cast<QBoxLayout*>(installing_->layout());
    install_row->itemAt(1)->widget()->hide();
    install_row->addWidget(install_, 1);
    add(installing_, "endingButton", tr("Copy"), tr("Copy the command, for a terminal"),
        [this] { QGuiApplication::clipboard()->setText(install_->text()); });
    ending_->addDismissButton([&run] { run.dismissEnding(); });
    add(link_, "linkButton", tr("Cancel"), tr("Stop following this job, which goes on"),
        [&workspace] { workspace.link().drop(); });
    leave_run_ = add(run_link_, "runLinkButton", tr("Disconnect"),
                     tr("Stop trying, and leave the script to itself"), [&run] { run.leave(); });
    show_run_ = add(elsewhere_, "runElsewhereButton", tr("Show"), tr("Open the run's session"),
                    [&workspace, &run] { workspace.open(run.session()); });
    add(exporting_, "exportingButton", tr("Cancel"), tr("Cancel the export"),
        [&workspace] { workspace.exporter().cancel(); });

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    for (Banner* banner :
         std::initializer_list<Banner*>{link_, run_link_, ending_, installing_, elsewhere_, exporting_})
        rows->addWidget(banner);
    connect(&workspace, &Workspace::changed, this, &ActivityBar::present);
    connect(&workspace, &Workspace::movedOn, &run, &OwnRun::dismissEnding);
    present();
}

void ActivityBar::present() {
    const OwnRun& run = workspace_.ownRun();
    link_->present(workspace_.link().state(), &workspace_.link().host());
    run_link_->present(run.link(), run.server());
    // Stop cancels a first connection, and says whether the script had started.
    leave_run_->setVisible(run.link() && run.link()->phase == LinkState::Phase::Lost);
    presentEnding();
    elsewhere_->present(Notice::Level::Note,
                        run.isPaused() ? tr("A run is paused") : tr("A run is in progress"),
                        tr("%1 has not ended. Stop still stops it.").arg(qt(run.name())));
    elsewhere_->setVisible(run.isGoing() && !workspace_.showsOwnRun());
    show_run_->setEnabled(!run.session().empty());
    exporting_->present(Notice::Level::Note, tr("Exporting"), shortPath(workspace_.exporter().file()));
    exporting_->setVisible(workspace_.exporter().isBusy());
}

void ActivityBar::presentEnding() {
    const ScriptRun::Ending ending = workspace_.ownRun().ending().value_or(ScriptRun::Ending());
    ending_->present(Notice::Level::Error, tr("The run failed"), qt(ending.text));
    ending_->setVisible(ending.has_failed);
    installing_->setVisible(!ending.install.empty());
    if (install_->text() == qt(ending.install)) return;
    install_->setText(qt(ending.install));
    install_->setToolTip(plainTip(install_->text()));
    install_->setCursorPosition(0);
}

}  // namespace feedscope
