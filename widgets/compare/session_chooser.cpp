#include "widgets/compare/session_chooser.h"

#include <QAbstractItemView>
#include <QStylePainter>

#include "feedscope/base/clock.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/common/theme.h"

namespace feedscope {
namespace {

QString labelOf(const SessionEntry& entry) {
    QStringList parts{qt(entry.title()), qt(entry.when(unix_time())),
                      qt(entry.is_live || entry.throughput.empty() ? entry.state : entry.throughput),
                      qt(entry.notes).left(40)};
    parts.removeAll("");
    return parts.join(" · ").simplified();
}

}  // namespace

SessionChooser::SessionChooser(const SessionLibrary& library) : library_(library) {
    setSizeAdjustPolicy(AdjustToMinimumContentsLengthWithIcon);
    setMinimumContentsLength(12);
    setPlaceholderText(tr("Choose a session"));
    connect(this, &QComboBox::activated, this, &SessionChooser::choose);
}

void SessionChooser::present(const std::filesystem::path& file) {
    file_ = file;
    if (view()->isVisible()) return;
    QStringList labels{tr("Another file…")};
    files_ = {""};
    if (!file.empty() && !library_.find(file)) {
        labels << qt(file.filename().native());
        files_.push_back(file);
    }
    for (const SessionEntry& entry : library_.entries()) {
        if (!entry.problem.empty() && entry.file != file) continue;
        labels << labelOf(entry);
        files_.push_back(entry.file);
    }
    if (std::exchange(labels_, labels) != labels) {
        clear();
        addItems(labels);
    }
    setCurrentIndex(file.empty() ? -1 : static_cast<int>(std::ranges::find(files_, file) - files_.begin()));
    setToolTip(plainTip((currentText() + '\n' + shortPath(file)).trimmed()));
}

// The last parts of a label give way whole.
void SessionChooser::paintEvent(QPaintEvent* event) {
    if (currentIndex() < 0) return QComboBox::paintEvent(event);
    QStyleOptionComboBox option;
    initStyleOption(&option);
    const int room =
        style()->subControlRect(QStyle::CC_ComboBox, &option, QStyle::SC_ComboBoxEditField, this).width() - 4;
    QString& label = option.currentText;
    while (fontMetrics().horizontalAdvance(label) > room && label.contains(" · "))
        label = label.section(" · ", 0, -2);
    label = fontMetrics().elidedText(label, Qt::ElideRight, room);
    QStylePainter painter(this);
    painter.drawComplexControl(QStyle::CC_ComboBox, option);
    painter.drawControl(QStyle::CE_ComboBoxLabel, option);
}

void SessionChooser::choose(int index) {
    if (index > 0) return emit chosen(std::filesystem::path(files_[index]));
    present(file_);
    askForFile(window(), [this](const std::filesystem::path& file) { emit chosen(file); });
}

}  // namespace feedscope
