#include <QBuffer>
#include <QTextEdit>

#include "feedscope/block/npy_writer.h"
#include "feedscope/output/replay_command.h"
#include "feedscope/session/database.h"
#include "feedscope/session/session_edits.h"
#include "script_session.h"
#include "support/test_registry.h"
#include "views_user.h"
#include "widgets/common/sample_cards.h"
#include "widgets/overview/view_strip.h"
#include "widgets/views/probe_panel.h"

namespace feedscope::watched_views {
namespace {

using test::kRows;
using test::Outcome;
using test::runIn;
using test::Scratch;
using test::ScriptSession;
using test::ViewsUser;
using test::watched_run;
using test::WindowUser;

std::string plainPng(Qt::GlobalColor colour, const QSize& size = {32, 32}) {
    QImage image(size, QImage::Format_RGB32);
    image.fill(colour);
    QBuffer bytes;
    image.save(&bytes, "PNG");
    return bytes.data().toStdString();
}

std::string fileOf(std::int64_t sample) {
    return fmt::format("/data/photos/cats/{}.jpg", sample);
}

Portrait portrait(std::int64_t step, std::int64_t row, const std::string& facts, std::int64_t stage = 0,
                  const std::string& title = "") {
    const std::int64_t sample = kRows * step + row;
    return {{.step = step,
             .row = row,
             .key = {sample},
             .origin = fileOf(sample),
             .format = "png",
             .thumbnail = plainPng(Qt::black),
             .facts = facts},
            true,
            stage,
            title};
}

// Row r of its 1×4×4 pictures holds 100 × r, plus each element's number. Row 2 is odd in a spike.
KeptBatch keptBatch(std::int64_t step, const std::string& reason, const std::string& name = "image") {
    std::vector<float> values(kRows * 16);
    for (int i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(i + (i >> 4) * 84);
    const std::vector<std::int64_t> labels{3, 2, 1, 0};
    KeptBatch batch{step,
                    {},
                    {TensorBlock::from<float>(values, {kRows, 1, 4, 4}).with_name(name),
                     TensorBlock::from<std::int64_t>(labels, {kRows}).with_name("label")}};
    for (std::int64_t row = 0; row < kRows; ++row) {
        const double oddness = reason != "spike" ? 0 : row == 2 ? 950 : 1 + 2 * static_cast<double>(row);
        batch.rows.push_back(
            {step, row, {kRows * step + row}, fileOf(kRows * step + row), true, reason, oddness});
    }
    return batch;
}

// Of 12 steps that can be replayed.
std::filesystem::path sessionWith(const Scratch& folder, LoopRecords records,
                                  const RunInfo& info = watched_run()) {
    ScriptSession run(folder / "run.feedscope", info);
    run.add_steps(0, 12);
    records.replays = {{0, "recipe"}};
    run.recorder().add_loop_records(std::move(records));
    return run.finish();
}

}  // namespace

class WatchedViewsTest : public QObject {
    Q_OBJECT

private slots:
    void itOpensAtAStripAndShowsEachTransform() {
        const Scratch folder;
        ViewsUser user;
        user.openViews(sessionWith(
            folder,
            {.portraits = {
                 portrait(1, 0, "{}"), portrait(3, 0, R"({"label":"owl"})"),
                 portrait(3, 1, R"({"dtype":"PIL RGB","shape":[375,500,3],"min":0,"max":255})", 1, "input"),
                 portrait(3, 1,
                          R"({"dtype":"float32","shape":[3,8,8],"min":-2.118,"max":2.64,"drawn":"top=3"})", 2,
                          "<b>Crop</b>")}}));
        EVENTUALLY(user.seesStep(3));
        QCOMPARE(user.samples(), "12 13");
        QCOMPARE(user.text("viewNotice").left(39), "Only 2 of this step's 4 rows are stored");
        QCOMPARE(user.stages("stageTitle"), "input|<b>Crop</b>");
        QCOMPARE(user.stages("stageType"), "375×500×3 PIL RGB|3×8×8 float32");
        QCOMPARE(user.stages("stageRange"), "0 to 255|-2.12 to 2.64");
        QCOMPARE(user.stages("stageRemarks"), "|top=3");

        QTest::keyClick(&user.sheet(), Qt::Key_Left);
        QTest::keyClick(&user.sheet(), Qt::Key_Return);
        QCOMPARE(user.selection(), Selection::of_pick({12}, 3));
        QCOMPARE(user.stages("stageTitle"), "As delivered");
        QCOMPARE(user.heading("rowHeading").caption, "cats/12.jpg · owl · row 0");

        user.click("otherSamples");
        QVERIFY(user.find<QWidget>("unstoredRows")->isVisible() && user.find<QWidget>("replay")->isVisible());
        QCOMPARE(user.rows("unstoredRows").size(), 2);
        QCOMPARE(user.selection(), Selection::of_pick({14}, 3));

        user.window.navigator().select(Selection::of_sample(4));
        EVENTUALLY(user.seesStep(1) && user.heading("rowHeading").title == "Sample 4");
        user.window.navigator().select(Selection::of_steps(2, 9));
        EVENTUALLY(user.seesStep(3));
        user.window.navigator().select(Selection::of_sample(999));
        EVENTUALLY(user.sees("viewNotice", "No recorded step delivered sample 999."));
    }

    void marksLieOverTheirPicturesAndSoundIsAWave() {
        const Scratch folder;
        ViewsUser user;
        user.openViews(sessionWith(
            folder, {.portraits = {portrait(0, 0, R"({"boxes":[[0.25,0.5,7,0.75,"cat"],[2,2,3,3,"far"]],
                                                     "points":[[0.5,0.125]]})"),
                                   portrait(0, 1, R"({"mask":{"width":2,"height":2,"runs":[0,2,2,1,0,1]}})"),
                                   portrait(1, 0, R"({"wave":[0,0,-0.5,0.5],"min":-0.5,"max":0.5})")}}));
        EVENTUALLY(user.seesStep(0));
        const QColor black(Qt::black);
        QVERIFY(user.colourIn(0, 0.25, 0.6) != black && user.colourIn(0, 0.9, 0.75) != black);
        QVERIFY(user.colourIn(0, 0.5, 0.125) != black);
        QVERIFY(user.colourIn(0, 0.5, 0.6) == black && user.colourIn(0, 0.1, 0.75) == black);
        QCOMPARE(user.stages("stageRemarks"), "1 box, 1 keypoint, 1 off the picture");
        QVERIFY(user.colourIn(1, 0.25, 0.75) != black);
        QVERIFY(user.colourIn(1, 0.75, 0.75) == black && user.colourIn(1, 0.25, 0.25) == black);

        user.click("nextView");
        EVENTUALLY(user.seesStep(1));
        const QRect clip = user.sheet().tileRect(0);
        const QImage seen = user.sheet().grab().toImage();
        QCOMPARE(seen.pixelColor(clip.bottomRight() - QPoint(20, 10)), colour(Ink::Accent));
        QVERIFY(seen.pixelColor(clip.bottomLeft() + QPoint(20, -10)) != colour(Ink::Accent));
        QCOMPARE(user.stages("stageRange"), "-0.500 to 0.500");
    }

    void tokensAreTextThatCanBeReadToItsEnd() {
        std::string prompt;
        for (int word = 0; word < 3000; ++word) prompt += fmt::format("wörd{} ", word);
        const std::string facts = fmt::format(
            R"({{"shape":[3007],"text":[["{}","context",3000],["<b>yes\n","target",2],["{}","padding",5]]}})",
            prompt, "<pad><pad><pad><pad><pad>");
        const Scratch folder;
        ScriptSession run(folder / "run.feedscope", watched_run());
        run.add_steps(0, 3);
        run.recorder().add_loop_records(
            {.portraits = {portrait(1, 0, facts), portrait(1, 1, R"({"text":[["why","context",1]]})")}});
        run.recorder().offer_views([facts] { return std::vector{portrait(2, 0, facts).view}; });
        ViewsUser user;
        user.openSession(run.finish());
        auto* strip = user.find<ViewStrip>();
        QCOMPARE(strip->tileRect(0).width(), strip->width());
        QVERIFY(WindowUser::tooltipAt(strip, strip->tileRect(0).center()).contains("2 in the loss"));

        user.clickChart("steps", 1.5);
        user.showPage(PageId::Views);
        EVENTUALLY(user.seesStep(1));
        QCOMPARE(user.heading("batchHeading").legend.size(), 3);
        SampleCards cards(user.window.workspace());
        EVENTUALLY(cards.find(5));
        QCOMPARE(cards.find(5)->picture.size(), QSize(36, 36));
        QVERIFY(user.sheet().tileRect(0).width() > user.sheet().width() * 9 / 10);
        const auto* text = user.find<QTextEdit>("stageText");
        QCOMPARE(text->toPlainText(), qt(prompt + "<b>yes↵\n <pad> × 5 "));
        const auto format_of = [&](const QString& words) {
            return text->document()->find(words).charFormat();
        };
        QCOMPARE(format_of("yes").foreground().color(), colour(Ink::Text));
        QCOMPARE(format_of("wörd7").foreground().color(), colour(Ink::Secondary));
        QVERIFY(format_of("<pad>").background() != format_of("wörd7").background());
        QCOMPARE(user.stages("stageRemarks"), "2 in the loss, 3,000 outside, 5 padding");

        const RowLook& look = *user.sheet().tiles()[0].look;
        const std::vector<TokenRun> brief = abridged(look.text, 100);
        QVERIFY(brief[0].text.size() < 100 && QByteArrayView(brief[0].text).isValidUtf8());
        QVERIFY(brief[0].text.starts_with("wörd0 ") && brief[0].text.ends_with("wörd2999 "));
        QCOMPARE(brief.at(1).text, "<b>yes\n");
        QCOMPARE(look_of({.facts = R"({"text":[["[PAD]","padding",5]]})"}).text.at(0).text, " [PAD] × 5 ");
        QVERIFY(!look.has_nothing_to_learn() && user.sheet().tiles()[1].look->has_nothing_to_learn());
        QVERIFY(!look_of({.facts = R"({"shape":[9],"text":[["cut","context",4]]})"}).has_nothing_to_learn());
    }

    void aSpikeOpensAtItsOddestRowAndRowsSort() {
        const Scratch folder;
        LoopRecords records{.batches = {keptBatch(5, "spike")}};
        for (int row = 0; const char* label : {"10", "9", "b", ""}) {
            records.portraits.push_back(portrait(
                5, row, fmt::format(R"({{"shape":[1,4,4],"label":"{}","min":0,"max":{}}})", label, row % 3)));
            ++row;
        }
        ViewsUser user;
        user.openViews(sessionWith(folder, records));
        EVENTUALLY(user.seesStep(5));
        QCOMPARE(user.samples(), "22 20 21 23");
        QCOMPARE(std::ranges::count_if(user.sheet().tiles(), &ViewTile::is_odd), 1);
        QVERIFY(user.text("viewNotice").contains("spiked: 1 of 4 rows has far larger values"));
        QCOMPARE(user.heading("rowHeading").caption,
                 "cats/22.jpg · b · row 2 · 950 times the usual row's values");
        const auto* values = user.find<ChannelTableView>("probeValues");
        EVENTUALLY(values->accessibleName().startsWith("As stored 210"));

        user.clickTile(2);
        EVENTUALLY(values->accessibleName().startsWith("As stored 110"));
        for (const auto& [key, samples] : {std::pair{Qt::Key_Down, "20 21 22 23"},
                                           {Qt::Key_Down, "23 21 20 22"},
                                           {Qt::Key_Down, "22 21 20 23"},
                                           {Qt::Key_Down, "20 21 22 23"}}) {
            QTest::keyClick(user.find<QComboBox>("viewOrder"), key);
            QCOMPARE(user.samples(), samples);
            QCOMPARE(user.sheet().tiles()[user.sheet().current()].key.sample, 21);
        }
        user.choose("viewField", "label");
        EVENTUALLY(user.stages("stageType") == "int64");
        QCOMPARE(user.stages("stageRange"), "2 to 2");
    }

    void aSpikeThatWasReplayedStaysASpike() {
        const Scratch folder;
        const std::filesystem::path session = sessionWith(folder, {.batches = {keptBatch(5, "spike")}});
        ViewsUser user;
        user.openViews(session);
        EVENTUALLY(user.seesStep(5) && user.find<QWidget>("replay")->isVisible());
        LoopRecords strips;
        for (std::int64_t row = 0; row < kRows; ++row)
            strips.portraits.push_back(portrait(5, row, "", 1, "input"));
        add_to_session(session, strips);
        EVENTUALLY(user.stages("stageTitle") == "input|As delivered");
        QVERIFY(!user.find<QWidget>("replay")->isVisible() && user.sheet().tiles()[0].is_odd());
    }

    void aRaggedRowIsShownAndProbedWithoutItsPadding() {
        const Scratch folder;
        ViewsUser user;
        user.openViews(sessionWith(folder, {.batches = {keptBatch(0, "replay", "padded")},
                                            .portraits = {portrait(0, 0, R"({"shape":[1,2,2]})")}}));
        EVENTUALLY(user.seesStep(0));
        QVERIFY(!user.sheet().tiles()[0].sight && user.sheet().tiles()[1].sight);
        const QRect tile = user.sheet().tileRect(0);
        const QPoint corner = tile.topLeft() + QPoint(tile.width() - 5, tile.width() - 5);
        QMouseEvent move(QEvent::MouseMove, corner, user.sheet().mapToGlobal(corner), {}, {}, {});
        QApplication::sendEvent(&user.sheet(), &move);
        EVENTUALLY(user.find<ChannelTableView>("probeValues")->accessibleName().startsWith("As stored 5.00"));
    }

    void rowsOfUnknownSamplesAreGivenNoFiles() {
        LoopRecords records{
            .batches = {keptBatch(2, "spike")},
            .portraits = {portrait(2, 0, R"({"label":"a"})"), portrait(2, 1, R"({"label":"b"})")}};
        for (KeptRow& row : records.batches[0].rows) row.in_order = false;
        for (Portrait& each : records.portraits) each.has_sample = false;
        const Scratch folder;
        ViewsUser user;
        user.openViews(sessionWith(folder, records));
        EVENTUALLY(user.seesStep(2));
        QVERIFY(user.text("viewNotice").contains("which row is whose cannot be told"));
        user.clickTile(1);
        QCOMPARE(user.selection(), Selection::of_step(2));
        QCOMPARE(user.heading("rowHeading"), (Heading{"Row 1", "b"}));
        user.click("otherSamples");
        QCOMPARE(user.rows("unstoredRows").at(3).cells[1].text, "cats/11.jpg");
    }

    void aStripWithoutASampleIsGivenToNoRow() {
        LoopRecords records{.portraits = {portrait(0, 0, "{}"), portrait(0, 0, "{}", 1, "input")}};
        records.portraits[1].has_sample = false;
        const Scratch folder;
        ViewsUser user;
        user.openViews(sessionWith(folder, records));
        EVENTUALLY(user.seesStep(0));
        QCOMPARE(user.heading("rowHeading"), Heading{"Some sample"});
        QCOMPARE(user.text("viewNotice"), "Only 1 of this step's 4 rows is stored.");
        user.clickTile(0);
        QCOMPARE(user.stages("stageTitle"), "As delivered");
    }

    void aMissingStepShowsItsCommandAndAppearsOnceReplayed() {
        RunInfo info = watched_run();
        info.script = "/home/me/it's mine/train.py";
        const Scratch folder;
        const std::filesystem::path session = sessionWith(folder, {.portraits = {portrait(3, 0, "")}}, info);
        ViewsUser user;
        user.openViews(session);
        EVENTUALLY(user.seesStep(3));
        user.typeStep("12");
        QCOMPARE(user.text("viewNotice"), "Not a step: they go from 0 to 11.");
        user.typeStep("7");
        EVENTUALLY(user.sees("viewNotice", "Step 7 is not stored."));
        QVERIFY(!user.sheet().isVisible() && user.rows("unstoredRows").size() == 4);
        user.click("viewOffer");
        EVENTUALLY(user.seesStep(3));
        user.click("back");
        EVENTUALLY(user.seesStep(7));

        QVERIFY(!user.find<QWidget>("replayCommand")->isVisible());
        user.click("replay");
        QVERIFY(user.find<QWidget>("replayCommand")->isVisible());
        user.click("copyReplay");
        QCOMPARE(QApplication::clipboard()->text(), qt("python -m feedscope --replay " + session.string() +
                                                       R"( --step 7 '/home/me/it'\''s mine/train.py')"));
        const QStringList dump{"dump", "run.feedscope", "-o", "kept", "--first-step", "7"};
        VERIFY_CONTAINS(runIn(folder, FEEDSCOPE_PROGRAM, dump).output.toStdString(), "--replay ");

        const KeptBatch batch = keptBatch(7, "replay");
        add_to_session(session, {.batches = {batch}, .portraits = {portrait(7, 0, "{}", 1, "input")}});
        EVENTUALLY(user.sees("viewNotice", "Replayed, and it matched the checksum"));
        QCOMPARE(user.samples(), "28 29 30 31");
        QCOMPARE(user.stages("stageTitle"), "input|As delivered");
        QVERIFY(!user.find<QWidget>("replay")->isVisible() &&
                !user.find<QWidget>("replayCommand")->isVisible());
        QCOMPARE(runIn(folder, FEEDSCOPE_PROGRAM, dump).status, 0);
        QCOMPARE(read_file(folder / "kept/image.npy"),
                 npy_bytes(batch.fields[0].metadata().type, batch.fields[0].bytes().data()));
    }

    void anyPathStaysOneWordOfTheCommand() {
        const Scratch folder;
        for (const std::string script :
             {"a b", "$HOME `x` \\ \"", "it's", "line\nbreak\t'", "caf\xE9", "-c"}) {
            const std::string command = replay_command("run", {.script = script}, 1);
            QVERIFY(command.find('\n') == std::string::npos);
            runIn(folder, "bash", {"-c", qt("set -- " + command + "; printf %s \"$# $8\" > words")});
            QCOMPARE(read_file(folder / "words"), "8 " + (script == "-c" ? "./-c" : script));
        }
    }

    void aStreamSaysWhyItCannotBeReplayed() {
        RunInfo info = watched_run();
        info.watched.has_indices = false;
        const Scratch folder;
        ViewsUser user;
        user.openViews(sessionWith(folder, {}, info));
        EVENTUALLY(user.sees("whyNoReplay", "This step cannot be replayed: its samples have no indices"));
        QVERIFY(!user.find<QWidget>("replay")->isVisible() && !user.find<QWidget>("viewOffer")->isVisible());
        const Outcome dump = runIn(folder, FEEDSCOPE_PROGRAM, {"dump", "run.feedscope", "-o", "kept"});
        QVERIFY2(dump.output.contains("no indices") && !dump.output.contains("--replay"),
                 qPrintable(dump.output));
    }

    void damagedFactsShowWhatThereIs() {
        const std::vector<std::string> all{
            "{\"label\":\"cut", std::string(500'000, '[') + std::string(500'000, ']'),
            R"({"shape":[1e300,-4,"x",1e18,1e18],"min":"a","boxes":[3,[1],[0,0,1e308,-1e308,{}]],"points":{},
                "mask":{"width":1e18,"height":1e18,"runs":[1e30,1e30,-1]},"label":7})",
            R"({"text":[[],[3],["x"],["","padding",1e30],"y"],"wave":3})",
            R"({"wave":[-1e308,1e308,null,1,2],"min":-1e308,"max":1e308})"};
        LoopRecords records{.batches = {keptBatch(9, "spike")}};
        for (const std::string& facts : all)
            records.portraits.push_back(portrait(std::ssize(records.portraits), 0, facts));
        records.portraits[0].view.thumbnail = plainPng(Qt::blue);
        records.portraits[1].view.thumbnail = plainPng(Qt::blue, {600, 600});
        const Scratch folder;
        const std::filesystem::path session = sessionWith(folder, records);
        Database(session, Database::Access::Write).execute("UPDATE kept_fields SET npy = 'x'");
        ViewsUser user;
        user.openViews(session);
        EVENTUALLY(user.seesStep(0));
        QVERIFY(user.text("viewNotice").contains("its facts are damaged"));
        QCOMPARE(user.colourIn(0, 0.5, 0.5), QColor(Qt::blue));
        for (int step = 1; step < std::ssize(all); ++step) {
            user.click("nextView");
            EVENTUALLY(user.seesStep(step));
            QVERIFY(user.colourIn(0, 0.5, 0.01) != QColor(Qt::blue));
            QCOMPARE(user.sheet().tiles().at(0).label, step == 2 ? "7" : "");
            user.window.grab();
        }
        user.typeStep("9");
        EVENTUALLY(user.sees("viewNotice", "Could not show the step") && user.samples().isEmpty());
    }
};

FEEDSCOPE_TEST(WatchedViewsTest);

}  // namespace feedscope::watched_views

#include "watched_views_test.moc"
