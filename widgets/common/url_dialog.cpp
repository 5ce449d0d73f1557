#include <QDialog>
#include <QDialogButtonBox>
#include <QLineEdit>
#include <QSettings>
#include <QVBoxLayout>

#include "feedscope/base/error.h"
#include "feedscope/base/url.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/common/parts.h"
#include "widgets/pipeline/field_row.h"

namespace feedscope {

void askForUrl(QWidget* window, const PathChosen& chosen) {
    constexpr const char* kLastUrl = "folders/url";
    auto* dialog = named("urlDialog", new QDialog(window));
    dialog->setWindowTitle(QObject::tr("Open data at a URL"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setMinimumWidth(560);
    auto* about = new QLabel(QObject::tr(
        "Name a manifest, shards or an array file, or on S3 also a folder. Credentials come from the AWS "
        "variables and files, or from ~/.netrc."));
    about->setWordWrap(true);
    auto* url = named("url", new QLineEdit(QSettings().value(kLastUrl).toString()));
    url->setAccessibleName(QObject::tr("URL"));
    url->setPlaceholderText("s3://bucket/photos   or   https://host/train-{000..099}.tar");
    url->selectAll();
    auto* fault = new ErrorNote("urlFault");
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
    auto* column = new QVBoxLayout(dialog);
    column->setSpacing(10);
    for (QWidget* part : std::initializer_list<QWidget*>{about, url, fault, buttons}) column->addWidget(part);

    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, [=] {
        try {
            const std::string typed = url->text().trimmed().toStdString();
            if (!is_url(typed))
                throw ConfigError("expected a URL that begins with s3://, https:// or http://");
            const std::string setting = url_as_setting(typed);
            QSettings().setValue(kLastUrl, qt(setting));
            dialog->accept();
            chosen(setting);
        } catch (const ConfigError& error) {
            fault->present(error.what());
            dialog->resize(dialog->width(), dialog->heightForWidth(dialog->width()));
        }
    });
    dialog->open();
}

}  // namespace feedscope
