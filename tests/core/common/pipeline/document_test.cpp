#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "feedscope/pipeline/new_transform.h"
#include "feedscope/pipeline/pipeline_document.h"
#include "feedscope/pipeline/pipeline_form.h"
#include "feedscope/pipeline/transform_schema.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// Every comment is "#N!", with its own N.
const std::vector<std::string> kTexts{
    R"(#1! About the file

[source]   #2!
  path   =   "phötos # 写真"  #3!

#4!
[loader]
batch_size=32 #5!
#6!

#7!
[[transform]] #8!
op = "random_resized_crop"
scale = [ #9!
    0.5, #10!
    1.0,
] #11!
size = [8, #12!
  9]

[tiers]
[[ transform ]]
#13!
'op' = 'horizontal_flip'
enabled = false #14!
[run] #15!
)",
    R"(source.path = 'é写😀' #1!
loader . "batch_size" = 1_000 #2!
tiers = { disk_dir = "😀é", ram = "1GiB" } #3!
run = {}
transform = [{op = "resize", field = "写#", size = 3}, { enabled = false, op = "horizontal_flip" }] #4!
)",
    R"(transform = [ #1!
    #2!
    {op = "normalize", mean = [1, #3!
        2], std = 1}, #4!
    {op = "center_crop", size = 4} #5!
    , {op = "expression", value = """
x + 1"""},
    {op = "resize", size = 5}  #6!
    #7!
]
[source]
kind = "records"
path = "a"
[[source.fields]] #8!
name = "a" #9!
dtype = "uint8"
[[source.fields]]
name = "b"
dtype = "int8"
)",        "source = {path = \"a\"}\ntransform = []\n", "[source]\npath = \"a\" #1!\n",
};

PipelineDocument document(const std::string& text) {
    return {text, "/data/p.toml", "p"};
}

std::vector<std::string> comments_of(const std::string& text) {
    std::vector<std::string> comments;
    for (std::size_t end = text.find('!'); end != std::string::npos; end = text.find('!', end + 1))
        comments.push_back(text.substr(text.rfind('#', end), end - text.rfind('#', end)));
    std::sort(comments.begin(), comments.end());
    return comments;
}

// Makes the same random change to a document and, without any text, to a pipeline.
void change_both(PipelineDocument& edited, Pipeline& expected, std::mt19937& random) {
    const auto below = [&](std::size_t limit) { return random() % limit; };
    const auto one_of = [&](const std::vector<std::string>& texts) { return texts[below(texts.size())]; };
    const auto assign = [&](const std::string& assignment) {
        edited = edited.with({assignment});
        expected = with_overrides(expected, {assignment});
    };
    std::vector<StepSettings>& steps = expected.transform;
    const std::size_t kind = below(steps.empty() ? 2 : 7);
    const std::size_t at = below(std::max<std::size_t>(steps.size(), 1));
    if (kind == 0) {
        assign(one_of({"source.path=/data/ü \"x\"", "source.path=/else/2024", "source.short_side=9",
                       "run.seed=7", "loader.batch_size=3", "loader.workers=auto", "loader.workers=2",
                       "tiers.ram=2 GB", "tiers.vram=0", "tiers.disk_dir=/tmp/é", "guards.finite=false",
                       "workload.kind=cnn", "run.epochs=9", R"(transform=[{op="resize", size=2}])"}));
        if (expected.source.kind == "records") assign(R"(source.fields=[{name="c", dtype="int8"}])");
    } else if (kind == 1) {
        const std::size_t place = below(steps.size() + 1);
        const StepSettings step =
            new_transform(expected, transform_specs()[below(transform_specs().size())].op, 6);
        edited = edited.with_transform(place, step);
        steps.insert(steps.begin() + static_cast<std::ptrdiff_t>(place), step);
    } else if (kind == 2) {
        edited = edited.without_transform(at);
        steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(at));
    } else if (kind == 3) {
        const std::size_t to = below(steps.size());
        edited = edited.with_transform_moved(at, to);
        const StepSettings step = steps[at];
        steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(at));
        steps.insert(steps.begin() + static_cast<std::ptrdiff_t>(to), step);
    } else if (kind == 4) {
        assign(fmt::format("transform.{}.{}", at, one_of({"enabled=true", "enabled=false", "field=ü"})));
    } else {
        for (const ParameterSpec& parameter : transform_spec(steps[at].op).parameters) {
            const std::vector<double> pair{1, 2};
            const std::string value = parameter.accepts(pair) && below(2) == 0 ? "[1, 2]" : "1";
            if (value != "1" || parameter.accepts(std::vector<double>{1}))
                assign(fmt::format("transform.{}.{}={}", at, parameter.name, value));
        }
    }
}

}  // namespace

class DocumentTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void randomEditsKeepTheMeaningAndEveryComment() {
        for (unsigned seed = 0; seed < 400; ++seed) {
            std::mt19937 random(seed);
            QString original = QString::fromStdString(kTexts[seed % kTexts.size()]);
            if (random() % 2 == 0) original.chop(1);
            const bool has_returns = random() % 2 == 0;
            if (has_returns) original.replace("\n", "\r\n");
            const std::string start = original.toStdString();
            PipelineDocument edited = document(start);
            Pipeline expected = parse_pipeline(start, "/data/p.toml");
            for (int round = 0; round < 12; ++round) {
                const std::string before = edited.text();
                const std::string refusal = message_of<Error>([&] { change_both(edited, expected, random); });
                const std::string story =
                    fmt::format("seed {}: {}\n{}\n----\n{}", seed, refusal, before, edited.text());
                const std::string& text = edited.text();
                QVERIFY2(refusal == "nothing was thrown", story.c_str());
                QVERIFY2(parse_pipeline(text, "/data/p.toml") == expected, story.c_str());
                QVERIFY2(comments_of(text) == comments_of(start), story.c_str());
                QVERIFY2(std::count(text.begin(), text.end(), '\r') ==
                             (has_returns ? std::count(text.begin(), text.end(), '\n') : 0),
                         story.c_str());
            }
        }
    }

    void onlyTheValueChanges() {
        const auto edited = [](const std::string& text, const std::string& assignment) {
            return document(text).with({assignment}).text();
        };
        QCOMPARE(edited("source = {path = 'é😀',short_side=1 }  # c", "source.short_side=20"),
                 "source = {path = 'é😀',short_side=20 }  # c");
        QCOMPARE(edited("[source]\r\n  path = 'a' # c\r\n\r\n# d\r\n[run]", "source.on_error=skip"),
                 "[source]\r\n  path = 'a' # c\r\n  on_error = \"skip\"\r\n\r\n# d\r\n[run]");
        QCOMPARE(edited("source.path = 'a'", "source.short_side=2"),
                 "source.path = 'a'\nsource.short_side = 2");
        QCOMPARE(edited("source.path = 'a'\n", "run.seed=2"), "source.path = 'a'\n\n[run]\nseed = 2\n");
        QCOMPARE(edited("source.path = 'a'\n", "run.seed=42"), "source.path = 'a'\n");
        QCOMPARE(edited("[source]\nkind = 'synthetic'\nshape = [\n 1, # c\n 2,\n]\n", "source.shape=[3, 4]"),
                 "[source]\nkind = 'synthetic'\nshape = [\n 3, # c\n 4,\n]\n");
    }

    void aStepTakesItsCommentsAlongAndLeavesNoTrace() {
        const std::string head = "[source]\npath = 'a'\n\n";
        const std::string flip = "# mirror\n[[transform]]\nop = 'horizontal_flip' # half\n";
        const std::string resize = "[[transform]]\nop = 'resize'\nsize = 4\n";
        const PipelineDocument start = document(head + flip + "\n" + resize);
        QCOMPARE(start.with_transform_moved(0, 1).text(), head + resize + "\n" + flip);
        QCOMPARE(start.with({"transform.1.enabled=false"}).with({"transform.1.enabled=true"}).text(),
                 start.text());
        for (const std::size_t place : {0, 1, 2})
            QCOMPARE(start.with_transform(place, {"horizontal_flip"}).without_transform(place).text(),
                     start.text());
    }

    void aFaultHasItsSettingAndLineAndCanBeMended() {
        const PipelineDocument good = document("[source]\npath = 'a'\n");
        const PipelineDocument bad = good.with_text(good.text() + "[[transform]]\nop = 'resize'\nsize = 0\n");
        const SettingFault fault = bad.fault().value_or(SettingFault());
        QCOMPARE(fault.setting, "transform.0.size");
        QCOMPARE(fault.line, 5);
        QVERIFY(*bad.pipeline() == *good.pipeline());
        VERIFY_CONTAINS(message_of<ConfigError>([&] { bad.with({"run.seed=1"}); }), "line 5");
        QCOMPARE(bad.with({"transform.0.size=7"}).pipeline()->transform.at(0).parameters.at("size").at(0), 7);
        QCOMPARE(message_of<ConfigError>([&] { good.with({"loader.workers=0"}); }),
                 R"(loader.workers: expected "auto" or a whole number from 1 to 1024, found 0)");
    }

    void overridesMayCompleteAFile() {
        QCOMPARE(
            PipelineDocument::of_file("# c\n", "/data/p.toml", {"source.samples=5", "source.kind=synthetic"})
                .text(),
            "# c\n\n[source]\nsamples = 5\nkind = \"synthetic\"\n");
    }

    void anotherKindOfSourceDropsTheOldKeys() {
        QCOMPARE(document("[source]\npath = 'a'\nkind = 'synthetic'\nsamples = 5 # few\n")
                     .with({"source.kind=idx"})
                     .text(),
                 "[source]\npath = 'a'\nkind = \"idx\"\n# few\n");
    }

    void pathsLeadToTheSamePlaceFromAnotherFolder() {
        const PipelineDocument start = document("source.path = 'a'\ntiers.disk_dir = '~/stage'\n");
        QCOMPARE(start.moved_to("/q.toml").text(), "source.path = \"data/a\"\ntiers.disk_dir = '~/stage'\n");
        QCOMPARE(start.moved_to("/else/q.toml").pipeline()->source.path, "/data/a");
        QCOMPARE(start.moved_to("/data/q.toml").text(), start.text());
    }

    void typingKeepsTheLineBreaks() {
        const PipelineDocument start = document("# a\r\n# b\n# c\r\n");
        QCOMPARE(start.plain_text(), "# a\n# b\n# c\n");
        QCOMPARE(start.with_plain_text("# a\n# b\n# cd\n#\n").text(), "# a\r\n# b\n# cd\r\n#\r\n");
    }

    void everyFieldTakesBackWhatItShows() {
        const PipelineDocument shown = document(kTexts[2]).with(
            {"source.header_bytes=1", "source.short_side=1200", "loader.batch_size=1000000",
             "loader.augment=3", "tiers.vram=0", "tiers.ram=1.5GiB", "tiers.disk=2 GB", "run.steps=10",
             "workload.step_ms=0.5"});
        const auto retype = [&](const std::vector<FormField>& fields) {
            for (const FormField& field : fields) {
                if (!field.applies) continue;
                QCOMPARE(
                    shown.with(assignments_for(field.setting, field.text, *shown.pipeline(), "/data")).text(),
                    shown.text());
            }
        };
        for (const FormSection& section : form_of(*shown.pipeline(), "/data", {.workers = 3})) {
            retype(section.fields);
            for (const FormTransform& step : section.transforms) retype(step.fields);
        }
        const Overrides comma = assignments_for("loader.batch_size", "1,5", *shown.pipeline(), "/data");
        VERIFY_CONTAINS(message_of<ConfigError>([&] { shown.with(comma); }), "1,5");
    }
};

FEEDSCOPE_TEST(DocumentTest);

}  // namespace feedscope::test

#include "document_test.moc"
