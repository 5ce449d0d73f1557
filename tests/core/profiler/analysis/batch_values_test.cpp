#include <cmath>

#include "feedscope/output/export.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/summary_json.h"
#include "feedscope/report/summary_text.h"
#include "feedscope/session/database.h"
#include "made_script.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// The image's values are {1, 3} and {5} in the first epoch, and {7, 7, 13, 13} in the last. An epoch takes
// 0.4 s.
MadeScript script_with_values() {
    MadeScript script;
    script.loop.values = {{0, 0, 19, "<i>image", "float32", 2, false, 1, 3, 2, 1},
                          {0, 0, 19, "label", "int64", 10, false, 0, 9, 4.5, 2},
                          {0, 20, 39, "<i>image", "float32", 1, false, 5, 5, 5, 0},
                          {1, 40, 79, "<i>image", "float32", 0},
                          {2, 80, 119, "<i>image", "float32", 4, true, 7, 13, 10, 3}};
    script.loop.tokens = {{0, 400, 4000, 1000, 4000, 500, 3}, {1, 400, 4000, 3000, 4000, 300, 4}};
    return script;
}

}  // namespace

class BatchValuesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void windowsMergeAsIfMeasuredTogether() {
        const Scratch folder;
        const Summary summary = summarize_job(std::array{script_with_values().write(folder / "run")});
        const Json fields = Json::parse(summary_json(summary, "run"))["fields"];
        QCOMPARE(fields.size(), 2);
        QCOMPARE(fields[0]["dtype"].get<std::string>(), "float32");
        QCOMPARE(fields[0]["min"].get<double>(), 1.0);
        QCOMPARE(fields[0]["max"].get<double>(), 13.0);
        QCOMPARE(fields[0]["mean"].get<double>(), 7.0);
        QCOMPARE(fields[0]["std"].get<double>(), std::sqrt((36 + 16 + 4 + 36 + 36) / 7.0));
        QVERIFY(fields[0]["sampled"].get<bool>() && !fields[1]["sampled"].get<bool>());
        QCOMPARE(fields[0]["epochs"][0]["mean"].get<double>(), 3.0);
        VERIFY_CONTAINS(summary_text(summary), "<i>image *  float32  1 to 13  7.00  4.28");
        VERIFY_CONTAINS(summary_text(summary), "3.00, 1.63  10.0, 3.00\n");
    }

    void tokensASecondLeaveOutPaddingAndEpochsThatWereNotCounted() {
        const Scratch folder;
        const Summary summary = summarize_job(std::array{script_with_values().write(folder / "run")});
        const Json tokens = Json::parse(summary_json(summary, "run"))["tokens"];
        QCOMPARE(std::round(tokens["per_s"].get<double>()), 4000 / 0.8);
        QCOMPARE(tokens["padding_share"].get<double>(), 0.5);
        QCOMPARE(tokens["target_share"].get<double>(), 0.1);
        VERIFY_CONTAINS(summary_text(summary), "7 of 800");
    }

    void whatNothingMarksIsUnknownAndNotZero() {
        const Scratch folder;
        MadeScript script;
        script.loop.tokens = {{0, 400, 4000}};
        const Json json =
            Json::parse(summary_json(summarize_job(std::array{script.write(folder / "run")}), "run"));
        QCOMPARE(std::round(json["tokens"]["per_s"].get<double>()), 4000 / 0.4);
        for (const char* key : {"padding_share", "target_share", "rows_without_targets"})
            QVERIFY(json["tokens"].at(key).is_null());
    }

    void aReportShowsTokensAsText() {
        const Scratch folder;
        const std::filesystem::path session = MadeScript().write(folder / "run.feedscope");
        Database(session, Database::Access::Write)
            .execute(
                "INSERT INTO views (step, row, sample, repeat, epoch, served, facts) VALUES (5, 0, 7, 0, 0, "
                "'source', ?)",
                std::string(R"({"text": [["a <b>cat", "target", 3], 4, ["<pad>", "padding", 9]]})"));
        export_report(session, folder / "all.html");
        export_report(session, folder / "plain.html", {.images = false});
        VERIFY_CONTAINS(read_file(folder / "all.html"), "a &lt;b&gt;cat [padding × 9]");
        QCOMPARE(read_file(folder / "plain.html").find("&gt;cat"), std::string::npos);
    }

    void aReportThatWithholdsTheDataHasNoValues() {
        const Scratch folder;
        const std::filesystem::path session = script_with_values().write(folder / "run.feedscope");
        export_report(session, folder / "all.html");
        export_report(session, folder / "plain.html", {.images = false});
        VERIFY_CONTAINS(read_file(folder / "all.html"), "&lt;i&gt;image");
        VERIFY_CONTAINS(read_file(folder / "all.html"), "1 to 13");
        VERIFY_CONTAINS(read_file(folder / "plain.html"), "7 of 800");
        QCOMPARE(read_file(folder / "plain.html").find("1 to 13"), std::string::npos);
    }
};

FEEDSCOPE_TEST(BatchValuesTest);

}  // namespace feedscope::test

#include "batch_values_test.moc"
