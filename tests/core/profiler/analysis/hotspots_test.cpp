#include "feedscope/analysis/summary.h"
#include "feedscope/output/export.h"
#include "feedscope/pages/code/code_follower.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/summary_json.h"
#include "feedscope/report/summary_text.h"
#include "made_script.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

Frame own_line(std::int64_t line, std::string function = "__getitem__") {
    return {"/home/me/train.py", std::move(function), line, true};
}

Frame pillow_line() {
    return {"/usr/lib/python3/site-packages/PIL/Image.py", "open", 3500};
}

// Its 120 steps each wait for 10 ms of reading.
MadeScript starved_script() {
    MadeScript script;
    script.wait = script.read_cpu = 10;
    return script;
}

// One stack sample in each step.
void plant(MadeScript& script, const Stack& stack, double ms, bool is_asleep = false,
           StepRange steps = {0, 119}) {
    for (std::int64_t step = steps.first; step <= steps.last; ++step)
        script.loop.stack_samples.push_back({stack, step, is_asleep, ms, step});
}

MadeScript three_slow_lines() {
    MadeScript script = starved_script();
    plant(script, {own_line(12)}, 6, true);
    plant(script, {own_line(13), pillow_line()}, 2);
    plant(script, {own_line(13), own_line(13, "<genexpr>")}, 1);
    plant(script, {pillow_line()}, 1);
    return script;
}

Summary summary_of_script(const MadeScript& script) {
    const Scratch folder;
    return summarize_job(std::array{script.write(folder / "run.feedscope")});
}

}  // namespace

class HotspotsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void timeGoesToTheInnermostOwnLine() {
        const Summary summary = summary_of_script(three_slow_lines());
        const Json json = Json::parse(summary_json(summary, "run"));
        const Json& lines = json["hotspots"];
        QCOMPARE(lines.size(), 3);
        QCOMPARE(lines[0]["line"].get<int>(), 12);
        QCOMPARE(lines[0]["share"].get<double>(), 0.6);
        QCOMPARE(lines[0]["asleep_share"].get<double>(), 0.6);
        QCOMPARE(lines[1]["function"].get<std::string>(), "__getitem__");
        QCOMPARE(lines[1]["running_share"].get<double>(), 0.3);
        QVERIFY(lines[1]["own"].get<bool>() && !lines[2]["own"].get<bool>());
        // All three epochs are alike, and each worker's first batch is left out.
        QCOMPARE(json["hotspots_sampled"]["stack_samples"].get<int>(), 4 * 118);
        QCOMPARE(json["verdict"]["line"]["line"].get<int>(), 12);
        VERIFY_CONTAINS(summary.verdict.text,
                        "; train.py:12 in __getitem__ takes 60% of the time making batches, mostly asleep.");
        VERIFY_CONTAINS(summary_text(summary), "sampled in steps 2 to 119, 1.18 s in 472 stack samples");
        VERIFY_CONTAINS(summary_text(summary), "PIL/Image.py:3500 in open (library)");
    }

    void aSlowFirstSampleIsNotTheSlowLine() {
        MadeScript script = starved_script();
        script.epochs.resize(1);
        script.starting = 900;
        plant(script, {own_line(8)}, 900, true, {0, 1});
        plant(script, {own_line(12)}, 10, false, {0, 39});
        const Summary summary = summary_of_script(script);
        QCOMPARE(summary.verdict.cause, "read");
        QVERIFY(summary.verdict.line == own_line(12));
        QCOMPARE(summary.hotspots.lines.size(), 1);
    }

    void anEpochWhoseWorkWasUnlikeTheJudgedOnesIsLeftOut() {
        MadeScript script = starved_script();
        script.epochs[1].resize(210);
        script.epochs[2].resize(200);
        script.straggler = 5000;  // in the first two
        plant(script, {own_line(8)}, 5000, true, {60, 60});
        for (int look = 0; look < 2; ++look) plant(script, {own_line(12)}, 5, false, {0, 80});
        const Summary summary = summary_of_script(script);
        QCOMPARE(summary.hotspots.time.steps->first, 61);
        QVERIFY(summary.verdict.line == own_line(12));
    }

    void aLongRunGivesItsLatestSamples() {
        MadeScript script = starved_script();
        for (int look = 0; look < 500; ++look) plant(script, {own_line(12)}, 0.02);
        const Summary summary = summary_of_script(script);
        QVERIFY(summary.hotspots.time.looks < 10'000);
        QCOMPARE(summary.hotspots.time.steps->last, 119);
        QVERIFY(summary.verdict.line == own_line(12));
    }

    void theVerdictNamesNoLineThatItCannotStandBehind() {
        MadeScript healthy = three_slow_lines();
        healthy.wait = 0;

        MadeScript even = starved_script();
        plant(even, {own_line(12)}, 5.2);
        plant(even, {own_line(13)}, 4.8);

        // Reading is blamed, and the largest line is all of the transforms.
        MadeScript elsewhere = starved_script();
        elsewhere.transform_cpu = 8;
        plant(elsewhere, {own_line(30, "__call__")}, 8);
        for (int line = 10; line < 15; ++line) plant(elsewhere, {own_line(line)}, 2);

        for (const MadeScript& script : {healthy, even, elsewhere}) {
            const Summary summary = summary_of_script(script);
            QCOMPARE(summary.verdict.cause, script.wait > 0 ? "read" : "none");
            QVERIFY(!summary.hotspots.lines.empty() && !summary.verdict.line);
            QCOMPARE(summary.verdict.text.find("train.py"), std::string::npos);
        }

        MadeScript glimpsed = starved_script();
        plant(glimpsed, {own_line(12)}, 10, false, {100, 119});
        const Summary summary = summary_of_script(glimpsed);
        QVERIFY(summary.hotspots.lines.empty() && !summary.verdict.line);
    }

    void aStallHasItsStackAndNoHealthyVerdict() {
        MadeScript script;
        Stack stack{own_line(5), own_line(12, "load")};
        stack.insert(stack.end(), 5, pillow_line());
        script.loop.stall = Stall{120, 0, 1, false, 1, SampleOrigin{41, "cats/41.jpg"}, stack};
        const Summary summary = summary_of_script(script);
        QVERIFY(summary.verdict.text.starts_with("Stalled at step 120. Up to there: the loader keeps up"));
        const Json frames = Json::parse(summary_json(summary, "run"))["problems"][0]["stack"];
        QCOMPARE(frames.size(), 7);
        QCOMPARE(frames.back()["function"].get<std::string>(), "open");
        VERIFY_CONTAINS(summary_text(summary),
                        "             ...\n           > train.py:12 in load\n"
                        "             ...\n             PIL/Image.py:3500 in open\n");
    }

    void aReportHasTheTopLinesAsTextAndNoSource() {
        const Scratch folder;
        folder.write("train.py", "secret = 1\n");
        MadeScript script = starved_script();
        script.info.started_at = unix_time() + 1;
        plant(script, {{folder / "train.py", "<module>", 1, true}}, 10);
        export_report(script.write(folder / "run.feedscope"), folder / "run.html");
        const std::string html = read_file(folder / "run.html");
        VERIFY_CONTAINS(html, "Top lines");
        VERIFY_CONTAINS(html, "train.py:1 in &lt;module&gt;</td>");
        QVERIFY(html.find("<module>") == std::string::npos && html.find("secret") == std::string::npos);
    }

    void theSourceCountsALineOnceAndNumbersLinesAsPythonDoes() {
        const Scratch folder;
        folder.write("train.py", "\xEF\xBB\xBFone\r\ntwo\rthree\n\nfive");
        const Frame outer{folder / "train.py", "walk", 3, true};
        const Frame inner{folder / "train.py", "walk", 5, true};
        MadeScript script = starved_script();
        script.info.started_at = unix_time() + 1;
        plant(script, {outer, outer, inner}, 3, true);
        plant(script, {outer}, 1);
        const CodeView view = CodeFollower(script.write(folder / "run.feedscope")).look({});
        QVERIFY(view.line == inner);
        const std::vector<SourceLine> lines{
            {1, "one"}, {2, "two"}, {3, "three", 0.25, 0.75}, {4, ""}, {5, "five", 0, 0.75}};
        QVERIFY(view.source.lines == lines);
    }
};

FEEDSCOPE_TEST(HotspotsTest);

}  // namespace feedscope::test

#include "hotspots_test.moc"
