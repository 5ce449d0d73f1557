#include "feedscope/analysis/summary.h"
#include "feedscope/block/npy_writer.h"
#include "feedscope/output/export.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/kept_batch_export.h"
#include "feedscope/report/summary_text.h"
#include "made_script.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Files = std::vector<std::filesystem::path>;

// Its 120 steps take 1.2 s, and its pauses 0.8 s. Worker 1's successor has not been read yet.
MadeScript eventful() {
    MadeScript script;
    script.transform_cpu = 2.9;
    script.loop = {
        .metrics = {{0, "lr", 0.1}, {0, "<b>top1</b>", 0.2}, {119, "lr", 0.025}},
        .pauses = {{39, 0.4, 0.1, "checkpoint"}, {39, 0.5, 0.3, "validation"}, {79, 1.2, 0.4, "validation"}},
        .transforms = {{2, 0, "Resize", 400, 100}, {2, 1, "ToTensor", 400, 16}},
        .memory = {{1, 0, -1, 1, 100, 150},
                   {1, 0, 0, 2, 10, 40},
                   {1, 0, 1, 3, 10, 40},
                   {2, 0, -1, 1, 100, 150},
                   {2, 0, 0, 2, 30, 60},
                   {2, 0, 1, 3, 15, 45},
                   {3, 1, -1, 1, 110, 160},
                   {3, 1, 0, 4, 80, 90}}};
    return script;
}

std::string report_of(const Files& sessions, const std::string& name) {
    const Scratch folder;
    export_job_report(sessions, folder / name);
    return read_file(folder / name);
}

// Rank 1 is slow, and rank 0 has a violation.
Files job_in(const Scratch& folder) {
    MadeScript first;
    first.as_rank(0, 2).sync = 8;
    first.findings.violations = {
        {.guard = "finite", .context = "loss", .step = 7, .message = "the loss is NaN"}};
    return {first.write(folder / "run.rank0.feedscope"),
            MadeScript().as_rank(1, 2).write(folder / "run.rank1.feedscope")};
}

}  // namespace

class ScriptReportTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theLoopsFiguresAddUpHoweverOftenTheyAreRead() {
        const Scratch folder;
        const SessionReader session(eventful().write(folder / "run"));
        LoopFollower follower;
        const LoopFigures figures = follower.refresh(session);
        QVERIFY(follower.refresh(session) == figures);

        QCOMPARE(figures.work.parts.size(), 4U);
        QCOMPARE(figures.work.costliest_transform()->ms_per_call, 0.25);
        QCOMPARE(figures.work.costliest_transform()->share, 0.625);
        QCOMPARE(figures.work.parts.back().ms_per_call, 0.1);
        QVERIFY(figures.pauses.at(0).kind == "validation" && figures.pauses[0].count == 2);
        QCOMPARE(figures.pauses[0].share, 0.35);
        // A new process's first reading is no growth.
        QVERIFY(figures.memory.workers.at(0) == (WorkerMemory{0, 80, 20, 1, true}));
        QCOMPARE(figures.memory.total_bytes, 295);
        QCOMPARE(figures.memory.peak_total_bytes, 295);
        QVERIFY(figures.curves.at(1) == (CurveEnd{"lr", 2, 119, 0.025}));
    }

    void everyFormShowsThemAndNoTiers() {
        const Scratch folder;
        const Files session{eventful().write(folder / "run")};
        const std::string html = report_of(session, "r.html");
        for (const std::string& shown : {summary_text(summarize_job(session)), html}) {
            for (const char* words :
                 {"num_workers=2", "Resize", "collate_fn", "validation", "worker 1", "0.025"})
                VERIFY_CONTAINS(shown, words);
            QVERIFY(shown.find("VRAM") == std::string::npos && shown.find("--set") == std::string::npos);
        }
        VERIFY_CONTAINS(html, "&lt;b&gt;top1");
        QVERIFY(html.find("<b>top1") == std::string::npos);

        const Json json = Json::parse(report_of(session, "r.json"));
        QVERIFY(json["dataloader"]["num_workers"] == 2 && json["transforms"][1]["name"] == "ToTensor");
        QVERIFY(json["collate"]["calls"] == 40 && json["pauses"][1]["kind"] == "checkpoint");
        QVERIFY(json["memory"]["workers"][0]["growth_bytes"] == 20 && json["curves"][1]["value"] == 0.025);
        QVERIFY(json["ranks"].empty() && json["slowest_rank"].is_null());

        const Json events = Json::parse(report_of(session, "r.trace.json"))["traceEvents"];
        const auto pause =
            std::ranges::find_if(events, [](const Json& event) { return event["name"] == "checkpoint"; });
        QVERIFY(pause != events.end() && (*pause)["ts"] == 400'000 && (*pause)["dur"] == 100'000);
    }

    void aJobsReportsDescribeItsSlowestRankAndHideNoViolation() {
        const Scratch folder;
        const Files job = job_in(folder);
        const Json json = Json::parse(report_of(job, "r.json"));
        QVERIFY(json["slowest_rank"] == 1 && json["rank"] == 1 && json["session"] == job[1].string());
        QCOMPARE(json["ranks"][0]["sync_share"].get<double>(), 0.8);
        for (const std::string& shown :
             {summary_text(summarize_job(job)), report_of(job, "r.html"), json.dump()}) {
            VERIFY_CONTAINS(shown, "The others wait for rank 1");
            VERIFY_CONTAINS(shown,
                            "Rank 0 (run.rank0.feedscope) has 1 violation; the finite guard fired at step 7");
        }
        VERIFY_CONTAINS(report_of(job, "r.html"), "Compared all 2 ranks");

        const std::string csv = report_of(job, "r.csv");
        QVERIFY(std::ranges::count(csv, '\n') == 121 && csv.ends_with(",0.0000,1\n"));
        QVERIFY(Json::parse(report_of(job, "r.trace.json"))["traceEvents"].back()["pid"] == 2);
    }

    void oneRankAloneMentionsTheOthers() {
        const Scratch folder;
        const Files alone{job_in(folder)[0]};
        const Summary summary = summarize_job(alone);
        QVERIFY(!summary.job && summary.info.rank == 0);
        for (const std::string& shown : {summary_text(summary), report_of(alone, "r.html")})
            VERIFY_CONTAINS(shown, "Beside it lies run.rank1.feedscope");
    }

    void aKeptBatchIsWrittenWhateverItsFieldsAreCalled() {
        const std::vector<float> values{1.5F, -2};
        const TensorBlock field = TensorBlock::from(std::span(values), {2});
        const TensorBlock narrow({std::byte{0xC0}, std::byte{0x3F}, std::byte{0}, std::byte{0xC0}},
                                 {Dtype::BFloat16, {2}});
        const KeptBatch batch{3,
                              {{3, 0, {17}, "a\nb.jpg"}, {3, 1, {4}, "c.jpg"}},
                              {field.with_name("image"), field.with_name("../x/y"), field.with_name("Keys"),
                               narrow.with_name("image"), field}};
        const Scratch folder;
        const std::vector<std::string> names{"keys.npy",    "image.npy", "_._x_y.npy", "Keys_2.npy",
                                             "image_2.npy", "field.npy", "origins.txt"};
        QCOMPARE(export_kept_batch(batch, folder / "out", {}), names);
        for (const char* name : {"out/image.npy", "out/image_2.npy"})
            QCOMPARE(read_file(folder / name), npy_bytes({Dtype::Float32, {2}}, values.data()));
        const std::array<std::int64_t, 4> keys{17, 0, 4, 0};
        QCOMPARE(read_file(folder / "out/keys.npy"), npy_bytes({Dtype::Int64, {2, 2}}, keys.data()));
        QCOMPARE(read_file(folder / "out/origins.txt"), "a?b.jpg\nc.jpg\n");
    }
};

FEEDSCOPE_TEST(ScriptReportTest);

}  // namespace feedscope::test

#include "script_report_test.moc"
