#include "widgets/shell/closing.h"

#include <QMessageBox>
#include <QPushButton>

#include "widgets/common/parts.h"
#include "widgets/common/workspace.h"
#include "widgets/work/own_run.h"

namespace feedscope {

Closing::Closing(Workspace& workspace, QWidget* window) : workspace_(workspace), window_(window) {
    connect(
        &workspace.ownRun(), &OwnRun::ended, this,
        [this] {
            if (std::exchange(is_waiting_, false)) window_->close();
        },
        Qt::QueuedConnection);
}

void Closing::neverAsk() {
    asks_ = false;
    workspace_.draft().letGo();
    workspace_.ownRun().leave();
}

bool Closing::mayClose() {
    if (!workspace_.draft().mayLeave([this] { window_->close(); })) return false;
    const OwnRun& run = workspace_.ownRun();
    if (!run.isGoing()) return true;
    // A server that does not answer never says that its script has stopped, so there must be a way to leave.
    asks_ && (!run.isStopping() || run.server()) ? askAboutRun() : stopAndClose();
    return false;
}

void Closing::askAboutRun() {
    OwnRun& run = workspace_.ownRun();
    const QString name = qt(run.name());
    const QString text =
        run.server()
            ? tr("%1 is still running on %2.\n\nIf you leave it running, File › Open › Session on a "
                 "Server… follows it again.")
                  .arg(name, qt(run.server()->to_string()))
            : tr("%1 is still running.\n\nClosing stops it. What it has recorded is kept.").arg(name);
    auto* box = named("closeQuestion", new QMessageBox(QMessageBox::Question, "Feedscope", text,
                                                       QMessageBox::Cancel, window_));
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setDefaultButton(QMessageBox::Cancel);
    connect(named("stopAndClose", box->addButton(tr("&Stop and Close"), QMessageBox::DestructiveRole)),
            &QPushButton::clicked, this, &Closing::stopAndClose, Qt::QueuedConnection);
    if (run.server()) {
        connect(
            named("leaveRunning", box->addButton(tr("&Leave It Running"), QMessageBox::AcceptRole)),
            &QPushButton::clicked, this,
            [this, &run] {
                run.leave();
                window_->close();
            },
            Qt::QueuedConnection);
    }
    box->open();
}

void Closing::stopAndClose() {
    is_waiting_ = workspace_.isRunning();
    is_waiting_ ? workspace_.stop() : void(window_->close());
}

}  // namespace feedscope
