#pragma once
#include <fmt/format.h>

#include <QProcess>

#include "support/helpers.h"
#include "widgets/common/parts.h"
#include "widgets/views/stage_cards.h"
#include "widgets/views/view_sheet.h"
#include "window_user.h"

namespace feedscope::test {

// On the Views page of a watched loader's session.
class ViewsUser : public WindowUser {
public:
    ViewSheet& sheet() const { return *find<ViewSheet>("batchSheet"); }
    const Heading& heading(const QString& name) const { return find<HeadingLine>(name)->heading(); }
    bool seesStep(int step) const {
        return find<QWidget>("batchHeading")->isVisible() &&
               heading("batchHeading").title == fmt::format("Step {}", step);
    }
    void openViews(const std::filesystem::path& file) {
        openSession(file);
        showPage(PageId::Views);
    }
    void typeStep(const QString& step) {
        auto* field = find<QLineEdit>("viewKey");
        QTest::keySequence(field, QKeySequence::SelectAll);
        QTest::keyClicks(field, step);
        QTest::keyClick(field, Qt::Key_Return);
    }
    void clickTile(std::size_t index) {
        QTest::mouseClick(&sheet(), Qt::LeftButton, {}, sheet().tileRect(index).center());
    }
    QString samples() const {
        QStringList numbers;
        for (const ViewTile& tile : sheet().tiles()) numbers << QString::number(tile.key.sample);
        return numbers.join(' ');
    }
    // From each card.
    QString stages(const QString& name) const {
        QStringList texts;
        for (const QLabel* label : find<StageCards>()->findChildren<QLabel*>(name)) texts << label->text();
        return texts.join('|');
    }
    // At a place from 0 to 1 in a square tile's picture.
    QColor colourIn(std::size_t index, double x, double y) const {
        const QRect tile = sheet().tileRect(index);
        return sheet().grab().toImage().pixelColor(tile.topLeft() +
                                                   (QPointF(x, y) * (tile.width() - 1)).toPoint());
    }
};

struct Outcome {
    int status = 0;
    QString output;
};

inline Outcome runIn(const Scratch& folder, const QString& program, const QStringList& arguments) {
    constexpr int kLongest = 240'000;
    QProcess process;
    process.setWorkingDirectory(qt(folder.path().native()));
    process.setProcessChannelMode(QProcess::MergedChannels);
    process.start(program, arguments);
    const bool has_ended = process.waitForFinished(kLongest);
    return {has_ended ? process.exitCode() : -1, QString::fromUtf8(process.readAll())};
}

}  // namespace feedscope::test
