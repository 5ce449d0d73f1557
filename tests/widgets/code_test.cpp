#include <QProcess>
#include <QTextBlock>

#include "script_session.h"
#include "support/test_registry.h"
#include "widgets/code/flame_view.h"
#include "widgets/code/source_view.h"
#include "window_user.h"

namespace feedscope {
namespace {

constexpr std::string_view kDataset = R"(class Photos:
    def __getitem__(self, index):
        time.sleep(0.01)  # <b>storage</b>
        return decode(index)

def decode(index):
    return Image.open(index)
)";

// A run of kDataset, from a file that is on this machine.
struct CodedRun {
    Frame at(std::int64_t line) const { return {script, line < 6 ? "__getitem__" : "decode", line, true}; }
    Stack decoding() const { return {at(4), at(7), {"/lib/site-packages/PIL/Image.py", "open", 3500}}; }

    // Each sleeps on line 3 and decodes on line 7, in the sample that has its step's number.
    void add_steps(std::int64_t count, double asleep_ms, double decoding_ms) {
        LoopRecords records;
        for (const std::int64_t end = steps + count; steps < end; ++steps) {
            for (int look = 0; look < 2; ++look) {
                records.stack_samples.push_back({{at(3)}, steps, true, asleep_ms / 2, steps});
                records.stack_samples.push_back({decoding(), steps, false, decoding_ms / 2, steps});
            }
        }
        session.add_steps(0, count);
        session.recorder().add_loop_records(records);
    }

    std::string written_script() const {
        folder.write("train.py", kDataset);
        return folder / "train.py";
    }

    test::Scratch folder;
    std::string script = written_script();
    test::ScriptSession session{folder / "run.feedscope", test::watched_run()};
    std::int64_t steps = 0;
};

// "3: time.sleep(0.01)", if it is in sight.
QString markedSource(const test::WindowUser& user) {
    const auto* view = user.find<SourceView>();
    if (!view->isVisible() || !view->markedLine() ||
        !view->viewport()->rect().contains(view->cursorRect().center()))
        return {};
    return QString("%1: %2").arg(view->markedLine()->number).arg(view->textCursor().block().text().trimmed());
}

QString topLine(const test::WindowUser& user) {
    const std::vector<ListingRow>& rows = user.rows("topLines");
    return rows.empty() ? "" : qt(rows[0].cells.front().text + ' ' + rows[0].cells.back().text);
}

QRect flameBox(const test::WindowUser& user, const std::string& label) {
    const auto* flame = user.find<FlameView>();
    const auto box = std::ranges::find(flame->boxes(), label, &FlameBox::label);
    return box == flame->boxes().end() ? QRect() : flame->rectOf(*box);
}

}  // namespace

class CodeTest : public QObject {
    Q_OBJECT

private slots:
    void theVerdictLeadsToItsLine() {
        CodedRun run;
        run.add_steps(30, 18, 6);
        test::WindowUser user;
        user.openSession(run.session.finish());
        QVERIFY(user.sees("slowLine", "Slow line: train.py:3 in __getitem__ takes 75%"));
        user.click("showLine");
        EVENTUALLY(markedSource(user) == "3: time.sleep(0.01)  # <b>storage</b>");
        QCOMPARE(user.find<SourceView>()->markedLine()->asleep_share, 0.75);
        QCOMPARE(topLine(user), "train.py:3 in __getitem__ 75%");
        user.clickRow("topLines", 1);
        EVENTUALLY(markedSource(user) == "7: return Image.open(index)");

        const auto place = [&](const QWidget* widget) {
            return QRect(widget->mapToGlobal(QPoint()), widget->size());
        };
        QVERIFY(place(user.find<FlameView>()).bottom() < place(user.find<SourceView>()).top());
        user.window.resize(1920, 1080);
        EVENTUALLY(place(user.find<FlameView>()).right() < place(user.find<SourceView>()).left());
        QVERIFY(user.find<FlameView>()->isVisible());
    }

    void theFlameGraphTakesMouseAndKeys() {
        CodedRun run;
        run.add_steps(30, 18, 6);
        test::WindowUser user;
        user.openSession(run.session.finish());
        user.press(QKeySequence("Ctrl+0"));
        auto* const flame = user.find<FlameView>();
        EVENTUALLY(!flameBox(user, "asleep 75%").isEmpty());
        const QPoint caller = flameBox(user, "train.py:4 in __getitem__").center();
        QVERIFY(user.tooltipAt(flame, caller).contains("Running for 168 ms, 25%"));

        QTest::mouseClick(flame, Qt::LeftButton, {}, caller);
        EVENTUALLY(markedSource(user) == "4: return decode(index)");
        QVERIFY(flame->hasFocus());
        QTest::keyClick(flame, Qt::Key_Down);
        EVENTUALLY(markedSource(user).startsWith("7:"));
        QTest::keyClick(flame, Qt::Key_Return);
        QVERIFY(flameBox(user, "asleep 75%").isEmpty());
        QVERIFY(flameBox(user, "train.py:7 in decode").width() > flame->width() * 9 / 10);
        QTest::keyClick(flame, Qt::Key_Down);
        EVENTUALLY(user.sees("whyNoSource", "This file cannot be read on this machine"));
        QCOMPARE(markedSource(user), "3500: in open");

        QTest::mouseDClick(flame, Qt::LeftButton, {}, caller);
        QVERIFY(!flameBox(user, "asleep 75%").isEmpty());
        QTest::mouseClick(flame, Qt::LeftButton, {}, caller);
        QTest::keyClick(flame, Qt::Key_Right);
        EVENTUALLY(markedSource(user).startsWith("3:"));
    }

    void itFollowsTheRunAndTheSelection() {
        CodedRun run;
        run.add_steps(10, 18, 6);
        test::WindowUser user;
        user.openSession(run.session.file());
        user.showPage(PageId::Code);
        user.choose("codeScope", "Whole");
        EVENTUALLY(topLine(user) == "train.py:3 in __getitem__ 75%");
        run.add_steps(20, 0, 24);
        EVENTUALLY(topLine(user) == "train.py:7 in decode 75%");
        run.session.finish();

        user.showPage(PageId::Overview);
        user.clickChart("steps", 4.5);
        user.showPage(PageId::Code);
        EVENTUALLY(topLine(user) == "train.py:3 in __getitem__ 75%");
        QCOMPARE(user.find<HeadingLine>("sampled")->heading().caption,
                 "24.0 ms in 4 stack samples · too few to trust the shares");
        user.window.navigator().select(Selection::of_sample(20));
        EVENTUALLY(topLine(user) == "train.py:7 in decode 100%");
        user.window.navigator().select(Selection::of_sample(20, 4));
        EVENTUALLY(topLine(user).isEmpty() && markedSource(user).isEmpty());
    }

    void aChangedFileIsNotShown() {
        CodedRun run;
        run.add_steps(30, 18, 6);
        run.session.finish();
        run.folder.write("train.py", "import time\n" + std::string(kDataset));
        test::WindowUser user;
        user.openSession(run.session.file());
        user.showPage(PageId::Code);
        EVENTUALLY(user.sees("whyNoSource", "The text is not shown: this file has changed since the run."));
        QCOMPARE(user.find<SourceView>()->toPlainText(), "in __getitem__\nin __getitem__\nin decode");
        QCOMPARE(markedSource(user), "3: in __getitem__");
    }

    void aLiveStallIsABannerOneClickFromItsLine_data() {
        QTest::addColumn<int>("steps");
        QTest::newRow("before any step") << 0;
        QTest::newRow("in a healthy run") << 20;
    }

    void aLiveStallIsABannerOneClickFromItsLine() {
        QFETCH(int, steps);
        CodedRun run;
        run.session.wait = 0;
        run.add_steps(steps, 18, 6);
        test::WindowUser user;
        user.openSession(run.session.file());
        QVERIFY(!user.find<QWidget>("stall")->isVisible());

        run.session.recorder().add_loop_records(
            {.stall =
                 Stall{steps, -70, 1, false, 1, SampleOrigin{41, "/data/photos/<b>41.jpg"}, run.decoding()}});
        EVENTUALLY(user.sees("stallClock", "1:"));
        QVERIFY(user.sees("stallText", "Sample: <b>41.jpg. Worker 1, at train.py:7 in decode."));
        QVERIFY(user.sees("state", "Stalled"));
        QVERIFY(user.sees("verdict", steps > 0 ? "Stalled at step 20." : "Waiting for the first batch."));
        const QString clock = user.text("stallClock");
        run.session.recorder().add_loop_records({.problems = {{.kind = "padding", .title = "Much padding"}}});
        EVENTUALLY(user.text("stallClock") != clock && user.rows("problems").size() == 1);

        user.click("stall");
        EVENTUALLY(markedSource(user) == "7: return Image.open(index)");
        QVERIFY(user.text("codeProblem").contains("<b>41.jpg"));
        user.clickRow("stack", 0);
        EVENTUALLY(markedSource(user) == "4: return decode(index)");

        run.session.recorder().add_loop_records({.stall = std::make_optional(std::optional<Stall>())});
        EVENTUALLY(user.sees("state", "Running") && user.sees("codeProblem", "The stall is over."));
        user.showPage(PageId::Overview);
        QVERIFY(!user.find<QWidget>("stall")->isVisible());
    }

    void eachProblemLeadsToItsEvidence() {
        CodedRun run;
        run.add_steps(30, 18, 6);
        run.session.recorder().add_loop_records(
            {.problems = {{.kind = "exception", .title = "It raised", .step = 30, .stack = run.decoding()},
                          {.kind = "spike", .title = "A spike", .step = 5, .samples = {{22}, {20}}},
                          {.kind = "value_range",
                           .title = "Too large",
                           .step = 6,
                           .samples = {{24}, {25}, {26}, {27}}},
                          {.kind = "drift", .title = "It drifts"}}});
        test::WindowUser user;
        user.openSession(run.session.finish());
        user.clickRow("problems", 0);
        EVENTUALLY(markedSource(user) == "7: return Image.open(index)");
        QVERIFY(user.sees("codeProblem", "It raised."));

        const std::array<Link, 3> links{{{Selection::of_sample(22, 5), PageId::Views},
                                         {Selection::of_step(6), PageId::Views},
                                         {{}, PageId::Data}}};
        for (int row = 1; const Link& link : links) {
            user.showPage(PageId::Overview);
            user.clickRow("problems", row++);
            QVERIFY(user.selection() == link.selection && user.window.navigator().page() == link.page);
        }
    }

    void valuesAndTokensAreLive() {
        CodedRun run;
        run.add_steps(20, 18, 6);
        test::WindowUser user;
        user.openSession(run.session.file());
        QVERIFY(!user.find<QWidget>("values")->isVisible());
        run.session.recorder().add_loop_records(
            {.values = {{0, 0, 9, "image", "float32", 8, false, -2, 2.5, 0, 1},
                        {0, 0, 9, "label", "int64", 8, false, 0, 9, 4, 2}},
             .tokens = {{0, 80, 800, 200}}});
        EVENTUALLY(user.find<QWidget>("values")->isVisible());
        QCOMPARE(user.rows("values").at(0).cells[1].text, "1,000");
        QCOMPARE(user.rows("values").at(2).cells[1].text, "-2 to 2.50");

        user.clickRow("values", 0);
        EVENTUALLY(user.find<QWidget>("tokens")->isVisible() && user.rows("fields").size() == 2);
        QCOMPARE(user.rows("tokens").at(0).cells[2].text, "25.0%");
        user.clickRow("fields", 1);
        run.session.recorder().add_loop_records(
            {.values = {{0, 10, 19, "label", "int64", 8, false, 0, 99, 50, 20}}});
        const Chart& chart = user.find<ChartView>("fieldValues")->chart();
        EVENTUALLY(chart.columns.size() == 2 && chart.series.back().last() == 50);
        user.clickChart("fieldValues", 15);
        QVERIFY(user.selection() == Selection::of_steps(10, 19));
    }

    void onlyASessionWithStacksHasThePage() {
        CodedRun watched;
        RunInfo info = test::watched_run();
        info.source_kind = "dataset";
        test::ScriptSession ours(watched.folder / "ours.feedscope", info);
        test::WindowUser user;
        const auto* tabs = user.find<QTabBar>("pageTabs");
        user.openSession(watched.session.finish());
        user.showPage(PageId::Code);
        QVERIFY(user.find<FlameView>()->isVisible());
        user.openSession(ours.finish());
        QVERIFY(!tabs->isTabVisible(static_cast<int>(PageId::Code)) && !user.can("goCode"));
        QVERIFY(user.find<QWidget>("verdict")->isVisible());
    }

    void anUneditedScriptThatHangsIsOneClickFromItsLine() {
        const QString interpreter = qEnvironmentVariable("FEEDSCOPE_TEST_PYTHON");
        if (interpreter.isEmpty()) QSKIP("FEEDSCOPE_TEST_PYTHON names no Python that has the package");
        const test::Scratch folder;
        folder.write("hang.py", R"(import os, time, torch

class Photos(torch.utils.data.Dataset):
    samples = [(f"/data/{index}.jpg", 0) for index in range(64)]

    def __len__(self):
        return 64

    def __getitem__(self, index):
        while index == 41 and os.path.exists("hang.py"): time.sleep(0.1)
        return torch.zeros(3)

for batch in torch.utils.data.DataLoader(Photos(), 2, num_workers=2):
    time.sleep(0.01)
)");
        QProcess python;
        python.setWorkingDirectory(qt(folder.path().native()));
        python.setProcessChannelMode(QProcess::MergedChannels);
        python.start(interpreter, {"-m", "feedscope", "-o", "run.feedscope", "hang.py"});
        EVENTUALLY(std::filesystem::exists(folder / "run.feedscope"));
        test::WindowUser user;
        user.openSession(folder / "run.feedscope");
        EVENTUALLY(user.sees("stallTitle", "Step 20 is waiting"));
        QVERIFY2(user.text("stallText").contains("41.jpg. Worker 0, at hang.py:10"),
                 qPrintable(user.text("stallText")));

        user.click("stall");
        EVENTUALLY(markedSource(user).startsWith("10: while index == 41"));
        std::filesystem::remove(folder / "hang.py");
        QVERIFY(python.waitForFinished(test::kPatience));
        QCOMPARE(python.exitCode(), 0);
    }
};

FEEDSCOPE_TEST(CodeTest);

}  // namespace feedscope

#include "code_test.moc"
