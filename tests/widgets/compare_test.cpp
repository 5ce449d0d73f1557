#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/compare/compare_page.h"
#include "window_user.h"

namespace feedscope {
namespace {

using test::Scratch;
using test::WindowUser;

// The texts of the row that begins with `name`.
QStringList rowOf(const WindowUser& user, const QString& listing, const std::string& name) {
    QStringList texts;
    for (const ListingRow& row : user.rows(listing)) {
        if (row.cells[0].text != name || !user.find<QWidget>(listing)->isVisible()) continue;
        for (const Cell& cell : row.cells) texts << qt(cell.text);
    }
    return texts.mid(1, 2);
}

// Counted from the steps, which the comparison's own figure is not.
double warmHitRate(const std::filesystem::path& session) {
    PerTier<std::int64_t> served;
    for (const StepRecord& step : SessionReader(session).steps()) {
        for (const Tier tier : kTiers) served[tier] += step.epoch > 0 ? step.served[tier] : 0;
    }
    return 1 - static_cast<double>(served[Tier::Source]) / static_cast<double>(served.sum());
}

}  // namespace

class CompareTest : public QObject {
    Q_OBJECT

private slots:
    void halvingTheRamBudgetShowsInCompareAndItsExport() {
        const Scratch folder;
        test::photos(folder);
        folder.write(
            "photos.toml",
            "[source]\npath = 'photos'\n[loader]\nbatch_size = 4\n[tiers]\nram = '512KiB'\ndisk = 0\n"
            "[run]\nepochs = 5\n[[transform]]\nop = 'center_crop'\nsize = 32\n");
        WindowUser user;
        user.dropAndRun(folder / "photos.toml");
        EVENTUALLY(user.seesTheEnd("Finished"));
        const auto first = user.session();
        user.showPage(PageId::Compare);
        EVENTUALLY(user.sees("compareHeadline", "There is nothing to compare"));
        user.showPage(PageId::Overview);

        auto* budget = user.find<QWidget>("tiers.ram");
        budget->setFocus();
        QTest::keySequence(budget, QKeySequence::SelectAll);
        QTest::keyClicks(budget, "256 KiB");
        QTest::keyClick(budget, Qt::Key_Return);
        user.click("run");
        EVENTUALLY(user.session() != first && user.seesTheEnd("Finished"));
        user.showPage(PageId::Compare);
        EVENTUALLY(rowOf(user, "changedSettings", "tiers.ram") == QStringList({"\"512KiB\"", "\"256KiB\""}));
        QCOMPARE(user.rows("changedSettings").size(), 1U);
        QVERIFY(warmHitRate(first) > warmHitRate(user.session()));
        const QString halved = qt(format_percent(warmHitRate(user.session())) + "%");
        QCOMPARE(rowOf(user, "comparedFigures", "Hit rate"), QStringList({"100.0%", halved}));
        const QWidget* page = user.find<ComparePage>();
        EVENTUALLY(page->size() == page->parentWidget()->size());

        user.clickChart("comparedHitRate", 2.5);
        QCOMPARE(user.selection().step().value_or(0) / 6, 2);

        user.click("exportComparison");
        user.answerDialog(folder / "both");
        EVENTUALLY(user.messages().contains("both.html"));
        const std::string html = read_file(folder / "both.html");
        for (const QString& part : {QString("tiers.ram"), halved, user.text("compareVerdict")})
            VERIFY_CONTAINS(html, part.toStdString());

        user.click("swapSessions");
        EVENTUALLY(rowOf(user, "comparedFigures", "Hit rate") == QStringList({halved, "100.0%"}));
    }

    void followsALiveRunAgainstAnyFile() {
        const Scratch folder;
        const auto pipeline = test::synthetic(folder, test::kEndless);
        const auto elsewhere = folder / "kept.feedscope";
        std::filesystem::rename(test::recorded(pipeline, {"run.epochs=4", "workload.step_ms=1"}), elsewhere);
        WindowUser user;
        user.dropAndRun(pipeline);
        EVENTUALLY(user.sees("state", "Running"));
        user.showPage(PageId::Compare);
        const auto choose_for_a = [&](const std::filesystem::path& file) {
            QTest::keyClick(user.find<QComboBox>("sessionA"), Qt::Key_Home);
            user.answerDialog(file);
        };
        choose_for_a(pipeline);
        EVENTUALLY(user.text("compareVerdict").contains("is not a Feedscope session"));
        QVERIFY(!user.find<QWidget>("exportComparison")->isEnabled());

        choose_for_a(elsewhere);
        EVENTUALLY(rowOf(user, "changedSettings", "run.epochs") == QStringList({"4", "100000"}));
        QVERIFY(user.text("compareWarnings").contains("B is still running"));
        const QStringList epochs = rowOf(user, "comparedFigures", "Epochs compared");
        EVENTUALLY(rowOf(user, "comparedFigures", "Epochs compared") != epochs);
        user.click("stop");
        EVENTUALLY(user.text("compareWarnings").contains("B did not finish: stopped by the user"));
    }

    void comparesThePipelinesLastTwoRunsBeforeItRuns() {
        const Scratch folder;
        folder.write("p.toml",
                     "source.path = '" + test::photos(folder).string() +
                         "'\nloader.batch_size = 4\n[[transform]]\nop = 'center_crop'\nsize = 32\n");
        for (const char* seed : {"run.seed=1", "run.seed=2", "run.seed=3"})
            test::recorded(folder / "p.toml", {seed});
        test::recorded(test::synthetic(folder, ""));
        WindowUser user;
        user.drop(folder / "p.toml");
        EVENTUALLY(user.can("run"));
        user.showPage(PageId::Compare);
        EVENTUALLY(rowOf(user, "changedSettings", "run.seed") == QStringList({"2", "3"}));
    }
};

FEEDSCOPE_TEST(CompareTest);

}  // namespace feedscope

#include "compare_test.moc"
