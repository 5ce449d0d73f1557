#include "feedscope/base/error.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {

class PipelineTest : public QObject {
    Q_OBJECT

    static Pipeline parse(const std::string& rest, const Overrides& overrides = {}) {
        return parse_pipeline("[source]\npath = \"photos\"\n" + rest, "/data/p.toml", overrides);
    }
    static std::string refusal(const std::string& rest, const Overrides& overrides = {}) {
        return message_of<ConfigError>([&] { parse(rest, overrides); });
    }

private Q_SLOTS:
    void spellingOutTheDefaultsChangesNothing() {
        const Pipeline spelled = parse(R"(kind = "auto"
on_error = "stop"
short_side = 0
[loader]
batch_size = 64
shuffle = true
drop_last = "auto"
augment = 1
workers = "auto"
prefetch = "auto"
mode = "auto"
device = "auto"
[tiers]
vram = "auto"
ram = "auto"
disk = "auto"
disk_dir = ""
policy = "next-use"
[workload]
kind = "none"
[guards]
action = "stop"
[run]
epochs = 3
seed = 42
steps = 0
record = true
)");
        QCOMPARE(spelled, parse(""));
        QCOMPARE(spelled.source.path.string(), "/data/photos");
        QCOMPARE(spelled.name, "p");
    }

    void aFileFromWindowsReadsTheSame() {
        const Pipeline windows = parse_pipeline(
            "\xEF\xBB\xBF[source]\r\npath = 'photos/'\r\n\r\n[tiers]\r\npolicy = \"LRU\"\r\nram = \"1 "
            "gb\"\r\n",
            "/data/p.toml");
        QCOMPARE(windows, parse("[tiers]\npolicy = \"lru\"\nram = 1_000_000_000"));
    }

    void aTildeIsTheHomeFolder() {
        QCOMPARE(parse("[tiers]\ndisk_dir = \"~/stage\"").tiers.disk_dir,
                 std::filesystem::path(qgetenv("HOME").toStdString()) / "stage");
    }

    void mistakesNameTheLineAndTheNearestName_data() {
        QTest::addColumn<QString>("rest");
        QTest::addColumn<QString>("message");
        const auto add = [](const char* rest, const char* message) {
            QTest::newRow(message) << rest << message;
        };
        add("[loader]\nbatchsize = 3",
            R"(p.toml, line 4: unknown key "batchsize" in [loader]; did you mean "batch_size"?)");
        add("[Loader]\nworkers = 3", "line 3: unknown table [Loader]; did you mean [loader]?");
        add("[loader]\nepochs = 3", "line 4: epochs belongs under [run]");
        add("[loader]\nbatch_size = 0",
            "line 4: loader.batch_size: expected a whole number from 1 to 1000000, found 0");
        add("[loader]\nbatch_size = 2.5", "found 2.5");
        add("[loader]\nbatch_size = true", "found true");
        add("[loader]\ndevice = \"gpu\"", R"("cuda:N" or "emulated", found "gpu")");
        add("[tiers]\nram = 0.5", R"(line 4: tiers.ram: expected a share such as "50%")");
        add("[tiers]\npolicy = \"next_use\"", R"(did you mean "next-use"?)");
        add("[run]\nseed = -1", "run.seed: expected a whole number");
        add("samples = 5", R"(line 3: source.samples needs kind = "synthetic")");
        add("[transform]\nop = \"resize\"", "with two brackets");
        add("[[transform]]\nop = \"flip\"", R"(line 4: unknown op "flip"; did you mean "horizontal_flip"?)");
        add("[[transform]]\nop = \"resize\"", R"(line 3: resize needs "size")");
        add("[[transform]]\nop = \"resize\"\nsise = 3",
            R"(line 5: resize has no parameter "sise"; did you mean "size"?)");
        add("[[transform]]\nop = \"normalize\"\nmean = 0\nstd = [1, 0]",
            "line 6: std of normalize: expected a number above 0");
        add("[loader\n", "line 3: this is not valid TOML");
    }
    void mistakesNameTheLineAndTheNearestName() {
        QFETCH(QString, rest);
        QFETCH(QString, message);
        VERIFY_CONTAINS(refusal(rest.toStdString()), message.toStdString());
    }

    void onlySyntheticNeedsNoPath() {
        VERIFY_CONTAINS(message_of<ConfigError>([] { parse_pipeline("", "p.toml"); }),
                        "source.path is missing");
        QCOMPARE(parse_pipeline("[source]\nsamples = 7\nkind = \"synthetic\"", "p.toml").source.samples, 7);
    }

    void overridesAreTomlOrBareText() {
        const Pipeline pipeline =
            parse("[[transform]]\nop = \"resize\"\nsize = 8",
                  {"tiers.ram=300MiB", "loader.workers = 2", "loader.device=cuda:1", "source.path=2024",
                   "transform.0.size=[4, 6]", "transform.0.enabled=false", "loader.workers=5"});
        QCOMPARE(pipeline.tiers.ram, Budget::bytes(300 * kMiB));
        QCOMPARE(pipeline.loader.workers, 5);
        QCOMPARE(pipeline.loader.device, "cuda:1");
        QCOMPARE(pipeline.source.path, std::filesystem::current_path() / "2024");
        QCOMPARE(pipeline.transform,
                 (std::vector{complete_transform({"resize", {{"size", {4, 6}}}, "", false})}));

        VERIFY_CONTAINS(refusal("", {"loader.worker=2"}), R"(--set loader.worker=2: unknown key "worker")");
        VERIFY_CONTAINS(refusal("", {"loader.workers"}), "expected table.key=value");
        VERIFY_CONTAINS(refusal("", {"workers=2"}), "as loader.workers");
        VERIFY_CONTAINS(refusal("", {"transform.0.size=2"}), "the pipeline has 0 transforms");
    }

    void theSpelledOutPipelineReadsBackEqual() {
        const Pipeline pipeline =
            parse("", {"source.kind=synthetic", "source.nan_at=[1, 2]", "source.read_ms=0.1", "tiers.disk=0",
                       "run.seed=18446744073709551615", "tiers.disk_dir=/a \"b\"\\ é/c",
                       "workload.learning_rate=1e-7",
                       R"(transform=[{op="random_resized_crop", size=9, field="x", enabled=false}])"});
        QCOMPARE(pipeline.run.seed, ~std::uint64_t{0});
        QCOMPARE(parse_pipeline(to_toml(pipeline), "/elsewhere/p.toml"), pipeline);
    }
};

FEEDSCOPE_TEST(PipelineTest);

}  // namespace feedscope::test

#include "pipeline_test.moc"
