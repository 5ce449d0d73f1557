#include "widgets/script/server_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>

#include "feedscope/base/error.h"
#include "widgets/common/parts.h"
#include "widgets/pipeline/field_row.h"
#include "widgets/script/script_memory.h"

namespace feedscope {
namespace {

// The scheme goes without saying here.
SshName typedName(const QString& typed) {
    const std::string text = typed.trimmed().toStdString();
    return SshName::parse(SshName::is_one(text) ? text : "ssh://" + text);
}

}  // namespace

ServerDialog::ServerDialog(QWidget* window)
    : QDialog(window),
      name_(named("serverName", new QComboBox)),
      program_(named("serverProgram", new QLineEdit)),
      fault_(new ErrorNote("serverFault")) {
    setObjectName("serverDialog");
    setWindowTitle(tr("Open a session on a server"));
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(560);
    name_->setEditable(true);
    name_->setInsertPolicy(QComboBox::NoInsert);
    name_->setCompleter(nullptr);
    name_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    name_->addItems(recentServerNames());
    name_->lineEdit()->setPlaceholderText("ssh://user@host/path/run.feedscope");
    name_->lineEdit()->selectAll();
    program_->setPlaceholderText(tr("the one on its PATH"));
    auto* about =
        new QLabel(tr("Name a session, a folder for its latest session, or a script to run there. "
                      "The host alone gives its latest session. Your own ssh and its config are used."));
    about->setWordWrap(true);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);

    auto* fields = new QFormLayout;
    fields->addRow(tr("&Name"), name_);
    fields->addRow(tr("&feedscope on that host"), program_);
    auto* column = new QVBoxLayout(this);
    column->setSpacing(10);
    column->addWidget(about);
    column->addLayout(fields);
    column->addWidget(fault_);
    column->addWidget(buttons);

    connect(buttons, &QDialogButtonBox::accepted, this, &ServerDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(name_, &QComboBox::editTextChanged, this, &ServerDialog::offerProgram);
    offerProgram();
    name_->setFocus();
}

void ServerDialog::offerProgram() {
    if (program_->isModified()) return;
    try {
        program_->setText(programOn(typedName(name_->currentText()).host));
    } catch (const ConfigError&) {
        program_->clear();
    }
}

void ServerDialog::accept() {
    try {
        const SshName name = typedName(name_->currentText());
        rememberProgram(name.host, program_->text().trimmed());
        QDialog::accept();
        emit chosen(qt(name.to_string()));
    } catch (const ConfigError& error) {
        fault_->present(error.what());
        resize(width(), heightForWidth(width()));
    }
}

}  // namespace feedscope
