#include "widgets/common/file_dialogs.h"

#include <QFileDialog>
#include <QFileIconProvider>
#include <QSettings>

#include "feedscope/run/runner.h"
#include "widgets/common/theme.h"

namespace feedscope {
namespace {

bool is_recording = false;

// Dialogs tell a file's type by reading it. Closing a session file that way would drop the locks that
// SQLite holds on it for this process, so these icons go by the name alone.
class IconsByName : public QFileIconProvider {
public:
    QIcon icon(IconType type) const override { return QFileIconProvider::icon(type); }
    QIcon icon(const QFileInfo& file) const override { return icon(file.isDir() ? Folder : File); }
    QString type(const QFileInfo& file) const override { return file.isDir() ? "Folder" : file.suffix(); }
};

// It starts in the folder where the last dialog with this `setting` ended.
QFileDialog* makeDialog(QWidget* window, const QString& title, const QString& setting,
                        const PathChosen& chosen) {
    auto* dialog = new QFileDialog(window, title);
    if (is_recording) {
        static IconsByName icons;
        dialog->setOption(QFileDialog::DontUseNativeDialog);
        dialog->setIconProvider(&icons);
    }
    dialog->setDirectory(QSettings().value(setting, QDir::currentPath()).toString());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(dialog, &QFileDialog::fileSelected, window, [setting, chosen](const QString& file) {
        QSettings().setValue(setting, QFileInfo(file).absolutePath());
        chosen(file.toStdString());
    });
    return dialog;
}

}  // namespace

void setRecording(bool recording) {
    is_recording = recording;
}

void askForFile(QWidget* window, const PathChosen& chosen) {
    QFileDialog* dialog =
        makeDialog(window, QObject::tr("Open a pipeline, a session or data"), "folders/open", chosen);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilters({QObject::tr("All files (*)"), QObject::tr("Pipelines (*.toml)"),
                            QObject::tr("Sessions (*.feedscope)")});
    QList<QUrl> places = dialog->sidebarUrls();
    const QUrl sessions = QUrl::fromLocalFile(qt(sessions_folder().native()));
    if (!places.contains(sessions)) dialog->setSidebarUrls(places << sessions);
    dialog->open();
}

void askForScript(QWidget* window, const PathChosen& chosen) {
    QFileDialog* dialog = makeDialog(window, QObject::tr("Open a training script"), "folders/open", chosen);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(QObject::tr("Python scripts (*.py)"));
    dialog->open();
}

void askForFolder(QWidget* window, const PathChosen& chosen) {
    QFileDialog* dialog = makeDialog(window, QObject::tr("Open a data folder"), "folders/open", chosen);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->open();
}

void askForExportFolder(QWidget* window, const PathChosen& chosen) {
    QFileDialog* dialog = makeDialog(window, QObject::tr("Export into a folder"), "folders/export", chosen);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->open();
}

void askWhereToSave(QWidget* window, const QString& stem, const QString& suffix, const PathChosen& chosen) {
    QFileDialog* dialog = makeDialog(window, QObject::tr("Save as"), "folders/export", chosen);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilter(QObject::tr("%1 files (*.%2)").arg(suffix.section('.', 0, 0).toUpper(), suffix));
    dialog->setDefaultSuffix(suffix);
    dialog->selectFile(stem + "." + suffix);
    dialog->open();
}

}  // namespace feedscope
