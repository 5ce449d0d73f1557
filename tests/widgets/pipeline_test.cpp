#include <QAbstractButton>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QTextBlock>

#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/pipeline/pipeline_panel.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::Scratch;

constexpr const char* kCommented = R"(# Why this exists.
[source]
kind = "synthetic"   # no files
shape = [1, 8, 8]

[loader]
batch_size = 32      # fits the card

# Mirrors.
[[transform]]
op = "horizontal_flip"

[[transform]]
op = "random_resized_crop"
size = 4
)";

std::string replaced(std::string text, const std::string& old, const std::string& with) {
    return text.replace(text.find(old), old.size(), with);
}

class Author : public test::WindowUser {
public:
    void open(const fs::path& path) {
        drop(path);
        EVENTUALLY(can("run") && pipeline().name == path.stem());
    }
    void openCommented() {
        write_file(file, kCommented);
        open(file);
    }

    const Pipeline& pipeline() { return *window.workspace().pipeline(); }
    std::string toml() { return window.workspace().draft().document()->text(); }
    QString caption() const { return find<PipelinePanel>()->windowTitle(); }
    QString field(const QString& setting) const {
        return find<QWidget>(setting)->property("text").toString();
    }

    // It is not entered yet.
    void type(const QString& setting, const QString& text) {
        QWidget* editor = find<QWidget>(setting);
        QVERIFY(editor->isVisible());
        editor->setFocus();
        QTest::keyClick(editor, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(editor, text);
    }
    void enter(const QString& setting, const QString& text) {
        type(setting, text);
        key(Qt::Key_Return);
    }
    void key(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(window.windowHandle(), key, modifiers);
    }
    void addTransform(const QString& op) {
        const std::size_t before = pipeline().transform.size();
        click("transform:add");
        auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        QVERIFY(menu);
        QTest::mouseClick(menu, Qt::LeftButton, {},
                          menu->actionGeometry(menu->findChild<QAction*>(op)).center());
        EVENTUALLY(pipeline().transform.size() == before + 1);
    }
    void showTab(int tab) {
        auto* tabs = find<QTabBar>("pipelineTabs");
        QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(tab).center());
    }
    void typeAtTheEnd(const QString& lines) {
        showTab(1);
        find<QWidget>("toml")->setFocus();
        key(Qt::Key_End, Qt::ControlModifier);
        for (const QString& line : lines.split('\n')) {
            QTest::keyClicks(find<QWidget>("toml"), line);
            key(Qt::Key_Return);
        }
    }
    static void answer(QMessageBox::StandardButton button) {
        EVENTUALLY(qobject_cast<QMessageBox*>(QApplication::activeModalWidget()));
        QTest::mouseClick(qobject_cast<QMessageBox*>(QApplication::activeModalWidget())->button(button),
                          Qt::LeftButton);
        QCoreApplication::processEvents();
    }

    Scratch folder;
    fs::path file = folder / "mine.toml";
};

}  // namespace

class PipelinePanelTest : public QObject {
    Q_OBJECT

private slots:
    void aTableShowsItsChoicesAndOneWithSeveralReadingsOpensForEditing() {
        Author user;
        const Scratch scratch;
        scratch.write("two.csv", "x,label,target\n1,0,5\n2,1,5\n3,1,6\n");
        user.open(scratch / "two.csv");
        EVENTUALLY(user.messages().contains(R"(the label may be any of "label", "target")"));
        QCOMPARE(user.pipeline().source.path, scratch / "two.csv");

        scratch.write("gaps.csv", "x,y,label\n1,,0\n2,4,1\n3,9,1\n");
        user.open(scratch / "gaps.csv");
        QCOMPARE(user.field("source.missing"), "skip");
        user.enter("source.missing", "-1");
        user.enter("source.columns", "y, x");
        QCOMPARE(user.pipeline().source.missing, "-1");
        QCOMPARE(user.pipeline().source.columns, (std::vector<std::string>{"y", "x"}));
    }

    void droppedPhotosGetACropAndAreSteppedThrough() {
        Author user;
        QVERIFY(user.find<QWidget>("noPipeline")->isVisible());
        user.open(test::photos(user.folder));
        user.addTransform("center_crop");
        QCOMPARE(user.pipeline().transform.at(1).op, "center_crop");
        QCOMPARE(user.field("transform.1.size"), "224");
        user.enter("transform.1.size", "48");
        user.click("run:fold");
        user.type("run.epochs", "100,000");

        user.click("run");
        EVENTUALLY(user.sees("state", "Running") && !SessionReader(user.session()).steps().empty());
        user.click("pause");
        EVENTUALLY(user.sees("state", "Paused"));
        const std::size_t held_at = SessionReader(user.session()).steps().size();
        user.click("step");
        EVENTUALLY(SessionReader(user.session()).steps().size() == held_at + 1);
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped"));

        const Pipeline recorded = open_pipeline(user.session());
        QCOMPARE(recorded.transform.at(1), (StepSettings{"center_crop", {{"size", {48}}}}));
        QCOMPARE(recorded.run.epochs, 100000);
        QCOMPARE(user.find<QWidget>("source:fold")->accessibleDescription(), "images · 24");
        QVERIFY(user.field("loader.workers").startsWith("auto (now "));
        QVERIFY(user.window.close());  // the session has the edits
    }

    void savingKeepsTheComments() {
        Author user;
        user.openCommented();
        user.enter("loader.batch_size", "15");
        user.key(Qt::Key_Up);
        user.click("transform.1:fold");
        user.enter("transform.1.scale", ".2, 0.4");
        QCOMPARE(user.caption(), "• mine.toml");
        user.press(QKeySequence("Ctrl+S"));
        EVENTUALLY(user.caption() == "mine.toml");
        QCOMPARE(read_file(user.file), replaced(kCommented, "= 32", "= 16") + "scale = [0.2, 0.4]\n");
    }

    void stepsAreSwitchedMovedRemovedAndAddedAndAllIsUndone() {
        Author user;
        user.openCommented();
        user.click("transform.0.enabled");
        QVERIFY(!user.pipeline().transform.at(0).enabled);
        user.click("transform.0:fold");
        user.click("transform.0:down");
        QCOMPARE(user.pipeline().transform.at(1).op, "horizontal_flip");
        user.key(Qt::Key_Up, Qt::ControlModifier);
        QCOMPARE(user.pipeline().transform.at(0).op, "horizontal_flip");
        user.click("transform.1:fold");
        user.key(Qt::Key_Delete);
        user.addTransform("random_crop");
        QCOMPARE(user.pipeline().transform.at(0).parameters.at("size").at(0), 8);

        const std::string edited = user.toml();
        user.find<QWidget>("tiers.ram")->setFocus();
        for (int i = 0; i < 5; ++i) user.press(QKeySequence("Ctrl+Z"));
        QCOMPARE(user.toml(), kCommented);
        QCOMPARE(user.caption(), "mine.toml");
        for (int i = 0; i < 5; ++i) user.press(QKeySequence("Ctrl+Shift+Z"));
        QCOMPARE(user.toml(), edited);
    }

    void theFormFollowsTheTextAndItsFaults() {
        Author user;
        user.openCommented();
        user.typeAtTheEnd("[tiers]\nram = '3GiB'");
        QCOMPARE(user.field("tiers.ram"), "3 GiB");
        user.typeAtTheEnd("disk = 'lots'");
        QVERIFY(user.sees("pipelineFault", "Line 18: tiers.disk"));
        QCOMPARE(user.find<QPlainTextEdit>("toml")->extraSelections().at(0).cursor.block().text(),
                 "disk = 'lots'");
        QCOMPARE(user.pipeline().tiers.ram, Budget::bytes(3 * kGiB));
        user.click("run");
        QTRY_VERIFY(user.messages().contains("Line 18"));

        user.showTab(0);
        QVERIFY(user.sees("tiers.disk:error", "expected a share"));
        user.enter("tiers.disk", "off");
        QVERIFY(!user.find<QWidget>("pipelineFault")->isVisible());
        QVERIFY(user.find<QPlainTextEdit>("toml")->toPlainText().endsWith("disk = 0\n"));
        user.showTab(1);
        user.find<QWidget>("toml")->setFocus();
        while (user.can("undo")) {
            const std::string before = user.toml();
            user.key(Qt::Key_Z, Qt::ControlModifier);
            QVERIFY(user.toml() != before);
        }
        QCOMPARE(user.find<QPlainTextEdit>("toml")->toPlainText(), kCommented);
    }

    void aBadValueStaysAtItsFieldAndChangesNothing() {
        Author user;
        user.openCommented();
        user.enter("loader.batch_size", "many");
        QVERIFY(user.sees("loader.batch_size:error", "expected a whole number from 1"));
        QCOMPARE(user.toml(), kCommented);
        user.enter("loader.augment", "2");
        QCOMPARE(user.field("loader.augment"), "2 views");
        QCOMPARE(user.field("loader.batch_size"), "many");
        user.click("run");
        QTRY_VERIFY(user.messages().contains("Batch size: expected"));

        user.find<QWidget>("loader.batch_size")->setFocus();
        user.key(Qt::Key_Escape);
        QCOMPARE(user.field("loader.batch_size"), "32");
        QVERIFY(!user.find<QWidget>("loader.batch_size:error")->isVisible());
    }

    void otherEditsAndTheWheelLeaveAFieldAlone() {
        Author user;
        user.openCommented();
        user.type("tiers.ram", "12");
        QCOMPARE(user.window.workspace().edit("transform.1.scale", "[0.2, 0.4]"), "");
        QCOMPARE(user.field("transform.1.scale"), "0.2, 0.4");
        QTest::keyClicks(QApplication::focusWidget(), "%");
        user.key(Qt::Key_Tab);
        QCOMPARE(user.pipeline().tiers.ram, Budget::percent(12));

        const std::string before = user.toml();
        for (const char* setting : {"loader.batch_size", "tiers.policy"}) {
            QWheelEvent wheel({5, 5}, {}, {}, {0, -120}, {}, {}, Qt::NoScrollPhase, false);
            QApplication::sendEvent(user.find<QWidget>(setting), &wheel);
        }
        QCOMPARE(user.toml(), before);
        QVERIFY(!user.find<QWidget>("loader.shuffle")->isVisible());
        user.click("loader:more");
        QVERIFY(user.find<QWidget>("loader.shuffle")->isVisible());
    }

    void theFileIsFollowedUntilThereAreEdits() {
        Author user;
        write_file(user.file, kCommented);
        user.window.workspace().open(user.file, {"run.seed=7"});
        EVENTUALLY(user.caption() == "mine.toml");
        write_file(user.file, replaced(kCommented, "32", "8"));
        EVENTUALLY(user.field("loader.batch_size") == "8");
        QCOMPARE(user.pipeline().run.seed, 7U);

        user.enter("loader.batch_size", "9");
        write_file(user.file, kCommented);
        EVENTUALLY(user.messages().contains("Your unsaved edits stay"));
        user.press(QKeySequence("Ctrl+S"));
        user.answer(QMessageBox::Cancel);
        QCOMPARE(read_file(user.file), kCommented);
        user.press(QKeySequence("Ctrl+S"));
        user.answer(QMessageBox::Save);
        EVENTUALLY(user.caption() == "mine.toml");
        QCOMPARE(load_pipeline(user.file).loader.batch_size, 9);
    }

    void leavingEditsAsksFirst() {
        Author user;
        const fs::path session = test::recorded(test::synthetic(user.folder, ""));
        user.openCommented();
        user.type("loader.batch_size", "9");
        user.drop(session);
        user.answer(QMessageBox::Cancel);
        QCOMPARE(user.caption(), "• mine.toml");
        user.drop(session);
        user.answer(QMessageBox::Save);
        EVENTUALLY(user.session() == session);
        QCOMPARE(load_pipeline(user.file).loader.batch_size, 9);

        user.enter("loader.batch_size", "10");
        user.press(QKeySequence("Ctrl+W"));
        user.answer(QMessageBox::Discard);
        EVENTUALLY(user.find<QWidget>("noPipeline")->isVisible());
    }

    void closingMidRunAsksAndThenSavesTheRun() {
        Author user;
        user.dropAndRun(test::synthetic(user.folder, test::kEndless));
        EVENTUALLY(user.sees("state", "Running"));
        user.enter("loader.batch_size", "9");
        user.press(QKeySequence("Ctrl+Q"));
        user.answer(QMessageBox::Discard);
        EVENTUALLY(user.find<QWidget>("stopAndClose"));
        user.click("stopAndClose");
        EVENTUALLY(!user.window.isVisible());
        QCOMPARE(SessionReader(user.session()).state().status, RunStatus::Stopped);
        QCOMPARE(SessionReader(user.session()).info().batch_size, 32);
    }

    void dataIsSavedAsACommentedPipeline() {
        Author user;
        user.open(test::photos(user.folder));
        QVERIFY(user.toml().starts_with("#"));
        user.press(QKeySequence("Ctrl+S"));
        user.answerDialog(user.folder / "mine");
        EVENTUALLY(user.caption() == "mine.toml");
        QVERIFY(load_pipeline(user.file) == user.pipeline());
        QCOMPARE(user.field("source.path"), "photos");
    }

    void theToolbarShowsTheSelectionAndLeadsBack() {
        Author user;
        user.window.navigator().select(Selection::of_step(746));
        QVERIFY(user.sees("selection", "step 746"));
        user.click("back");
        QCOMPARE(user.text("selection"), "");
    }
};

FEEDSCOPE_TEST(PipelinePanelTest);

}  // namespace feedscope

#include "pipeline_test.moc"
