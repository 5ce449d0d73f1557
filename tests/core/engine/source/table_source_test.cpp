#include <fmt/format.h>

#include <cstring>

#include "feedscope/base/files.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "source_helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using namespace std::string_literals;

// Each row as "features=label" or its fault, and then the warnings; or what refused the whole table.
std::string reading_of(const std::string& bytes, const std::string& label = "") {
    const Scratch scratch;
    write_file(scratch / "t.csv", bytes);
    std::shared_ptr<const SampleReader> source;
    try {
        source = open_source({.path = scratch / "t.csv", .label = label});
    } catch (const Error& error) {
        return "refused: "s + error.what();
    }
    const SampleLayout& layout = source->layout();
    std::string text;
    for (std::int64_t row = 0; row < source->size(); ++row) {
        try {
            const std::string sample = one_by_one(*source, {row});
            std::vector<float> features(layout.fields[0].type.shape[0]);
            std::memcpy(features.data(), sample.data(), features.size() * sizeof(float));
            text += fmt::format("{}", fmt::join(features, " "));
            std::int64_t whole = 0;
            float measure = 0;
            std::memcpy(&whole, &sample[sample.size() - sizeof whole], sizeof whole);
            std::memcpy(&measure, &whole, sizeof measure);
            if (layout.find("label")) {
                text += is_floating(layout.fields[1].type.dtype) ? fmt::format("={}f", measure)
                                                                 : fmt::format("={}", whole);
            }
        } catch (const DataError& error) {
            text += error.reason();
        }
        text += "; ";
    }
    for (const std::string& warning : source->warnings()) text += "warning: " + warning;
    return text;
}

std::string as_utf16(std::string_view ascii) {
    std::string bytes = "\xFF\xFE";
    for (const char each : ascii) bytes += {each, '\0'};
    return bytes;
}

template <class Token>
std::string token_bytes(const std::vector<Token>& tokens) {
    return {reinterpret_cast<const char*>(tokens.data()), tokens.size() * sizeof(Token)};
}

}  // namespace

class TableSourceTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void filesAsPeopleSaveThemGiveTheCleanResult() {
        const std::string clean = "1.5 -2=1; 0.25 1200=0; ";
        for (
            const std::string& file : {
                "a,b,label\n1.5,-2,null\n0.25,1200,cat\n"s,
                "\xEF\xBB\xBFLabel , A , B\r\nnull, 1.5, -2\r\n\r\n \r\ncat,+.25,1.2e3\r\n,,\r\n"s,
                as_utf16("a\tb\tlabel\r\n1.5\t-2\tnull\r\n0.25\t1200\tcat"),
                "a;b;label;\r1,5;-2;null;\r0,25;1200;cat;\r"s,
                "sep=:\r\na:b:label\r\n1.5:-2:1.0\r\n0.25:1200:0.0\r\n"s,
                "\"a\",\"b, in\nmm\",\"label\"\n\"1,5\",\"-2\",\"x \"\"y\"\"\"\n\"0,25\",\"1200\",\"cat\"\n"s,
                ",0,1,label\n0,1.5,-2,null\n1,0.25,1200,cat\n"s,
            }) {
            QCOMPARE(reading_of(file), clean);
        }
        for (const std::string title : {"Results\n\n", "Results,,\n,,\n", "Rows,2\nBy,Ann,today\n"}) {
            QCOMPARE(reading_of(title + "a,b,label\n1.5,-2,null\n0.25,1200,cat\n"), clean);
        }
    }

    void aTableWithoutAHeaderOrWithTextIsRead() {
        QCOMPARE(reading_of("1,2,a\n3,4,b\n", "3"), "1 2=0; 3 4=1; ");
        QCOMPARE(reading_of("1,5;2,5\n3,5;4,5\n"), "1.5 2.5; 3.5 4.5; ");
        QCOMPARE(reading_of("1,2,3\n4,5,6\n"), "1 2 3; 4 5 6; ");
        VERIFY_CONTAINS(reading_of("a,name\n1,Ann\n2,Bo\n"), R"(not holding numbers: "name")");
    }

    void labelsAreClassesMeasuresOrText() {
        QCOMPARE(reading_of("a,label\n1,10\n2,2\n"), "1=10; 2=2; ");
        QCOMPARE(reading_of("a;Größe\ntrue;0,5\nFALSE;2\n", "GRÖSSE"), "1=0.5f; 0=2f; ");
        QCOMPARE(reading_of("a,label\n1,caf\u00E9\n2,cafe\u0301\n3,Z\n"), "1=1; 2=1; 3=0; ");
    }

    void aBadRowIsNamedAndTheOthersAreRead() {
        const auto with = [](const std::string& row) {
            return reading_of("a,\"b\r\nc\",label\r\n1,2,0\r\n\r\n" + row + "\r\n3,4,1\r\n5,6,1\r\n");
        };
        QCOMPARE(with("oops,2,0"),
                 R"(1 2=0; line 5, column 1 ("a"): expected a number, found "oops"; 3 4=1; 5 6=1; )");
        VERIFY_CONTAINS(with("(3),2,0"), "expected a plain number");
        VERIFY_CONTAINS(with("1e39,2,0"), "float32");
        VERIFY_CONTAINS(with("1,5,2,0"), "line 5: expected 3 cells, found 4");
        VERIFY_CONTAINS(with("1,2"), "line 5: expected 3 cells, found 2");
        VERIFY_CONTAINS(with("nan,-inf,0"), "nan -inf=0");
    }

    void aTableThatCouldBeMisreadIsRefused() {
        for (const auto& [file, cause] : std::vector<std::pair<std::string, const char*>>{
                 {"", "the file is empty"},
                 {"a,b\n", "rows below the header on line 1"},
                 {"a,b\n1,\"1,200\"\n2,900\n", R"(line 2, column 2 has "1,200", whose mark)"},
                 {"a;b\n1;1.200\n2;900\n", R"(line 2, column 2 has "1.200", whose mark)"},
                 {"a;b\n1,5;1.200\n", R"(line 2, column 1 has "1,5" but line 2, column 2 has "1.200")"},
                 {"a,b\n1,12%\n2,14%\n", "no row can be read; line 2, column 2"},
                 {"a\n1,5\n2,5\n", "line 1 names 1 column, but the rows below it have 2"},
                 {"a,label\n1,x\n2,caf\xE9\n", "line 3: expected text in UTF-8"},
                 {"1,\n3,4\n5,6\n", "line 1, column 2: expected a number, found an empty cell"},
                 {"a,label\n1,2\n2,\n", R"(line 3, column 2 ("label"): expected a label)"},
                 {"a,label\n1,2\n2,10\n3,l\n", R"(has numbers, but also "l")"},
                 {"a,label\n1,cat\n2,Cat.\n", R"("Cat." and "cat", which may be one class or two)"},
                 {"a,label\n1,x\0\n"s, "line 2: expected text in UTF-8, found a null byte"},
                 {"a,label\n1,x\n2,\"y\n3,z\n", "line 3, column 2: a quote is not closed"},
                 {"a,label,LABEL\n1,2,3\n", "the label may be any of"},
                 {"a,b\ny,x\n", "expected a column of picture paths or columns of numbers"},
             }) {
            const std::string reading = reading_of(file);
            QVERIFY2(reading.starts_with("refused"), reading.c_str());
            VERIFY_CONTAINS(reading, cause);
        }
        VERIFY_CONTAINS(reading_of("a,kind\n1,2\n", "class"),
                        R"(no column "class"; line 1 names "a", "kind")");
    }

    void faultyTokensAreNamed() {
        const Scratch scratch;
        const std::filesystem::path file = scratch / "t.bin";
        write_file(file, token_bytes<std::uint16_t>({1, 2, 3, 4, 50}));
        VERIFY_CONTAINS(refusal_of({.path = file, .dtype = "uint32", .length = 1}),
                        "t.bin: expected whole uint32 tokens of 4 bytes, found a file of 10 bytes");
        VERIFY_CONTAINS(refusal_of({.path = file, .length = 5}), "take 6 tokens, and the file has 5");

        const auto source = open_source({.path = file, .length = 2, .vocabulary = 50});
        const auto second = [&] { one_by_one(*source, {1}); };
        QCOMPARE(one_by_one(*source, {0}), token_bytes<std::int64_t>({1, 2, 2, 3}));
        VERIFY_CONTAINS(message_of<DataError>(second),
                        "t.bin[1]: token 4 of the file is 50, which is beyond source.vocabulary = 50");
        std::filesystem::resize_file(file, 8);
        VERIFY_CONTAINS(message_of<DataError>(second), "t.bin[1]: the file has changed");
    }

    void aTokenFilesDtypeIsDeclaredOrQuestioned() {
        const Scratch scratch;
        const std::filesystem::path file = scratch / "t.bin";
        write_file(file, token_bytes(std::vector<std::uint32_t>(40, 700)));
        VERIFY_CONTAINS(open_source({.path = file, .dtype = "uint16", .length = 2})->warnings().at(0),
                        "look like uint32");
        QCOMPARE(one_by_one(*open_source({.path = file, .length = 1}), {0}),
                 token_bytes<std::int64_t>({700, 700}));
        QVERIFY(open_source({.path = file, .dtype = "uint32", .length = 2})->warnings().empty());
        write_file(file, token_bytes(std::vector<std::uint16_t>(40, 700)));
        VERIFY_CONTAINS(open_source({.path = file, .dtype = "uint32", .length = 2})->warnings().at(0),
                        "look like uint16");

        std::vector<std::int32_t> with_header{20240801, 7, 2};
        with_header.resize(256);
        write_file(file, token_bytes(with_header) + token_bytes<std::uint32_t>({100'000, 5}));
        QCOMPARE(one_by_one(*open_source({.path = file, .length = 1}), {0}),
                 token_bytes<std::int64_t>({100'000, 5}));
    }

    void textInAnotherEncodingIsNamed() {
        const Scratch scratch;
        write_file(scratch / "t.txt", "one\r\ncaf\xE9 two");
        VERIFY_CONTAINS(refusal_of({.path = scratch / "t.txt", .length = 2}),
                        "t.txt: line 2: expected text in UTF-8");
    }

    void aPipelineFromWindowsIsReadOrExplained() {
        const auto parse = [](const std::string& line) {
            return parse_pipeline("\xEF\xBB\xBF[source]\r\n" + line + "\r\n", "/project/p.toml");
        };
        QCOMPARE(parse(R"(path = 'data\train')").source.path.string(), "/project/data/train");
        for (const auto& [line, cause] : std::vector<std::pair<std::string, const char*>>{
                 {R"(path = "data\train")", "a backslash starts an escape"},
                 {R"(path = "data\photos")", "a backslash starts an escape"},
                 {R"(path = 'C:\data')", "on a Windows drive"},
                 {"path = “data”", "straight quotes"},
                 {"path\u00A0= 'data'", "no-break space"},
             }) {
            const std::string message = message_of<ConfigError>([&, &line = line] { parse(line); });
            VERIFY_CONTAINS(message, "line 2");
            VERIFY_CONTAINS(message, cause);
        }
    }

    void autoTakesTheKeysOfTheKindThatItFinds() {
        const Scratch scratch;
        write_file(scratch / "t.csv", "a,b\n1,2\n");
        const auto parse = [&](const std::string& keys) {
            return parse_pipeline("[source]\npath = 't.csv'\n" + keys, scratch / "p.toml");
        };
        const Pipeline pipeline = parse("label = 'b'");
        QVERIFY(parse_pipeline(to_toml(pipeline), scratch / "p.toml") == pipeline);
        QVERIFY(to_toml(pipeline).find("length") == std::string::npos);
        VERIFY_CONTAINS(refusal_of<ConfigError>(parse("length = 8").source), R"(t.csv is "table")");
        VERIFY_CONTAINS(message_of<ConfigError>([&] { parse("kind = 'table'\nlength = 8"); }),
                        R"(line 4: source.length needs kind = "tokens" or "text")");
    }
};

FEEDSCOPE_TEST(TableSourceTest);

}  // namespace feedscope::test

#include "table_source_test.moc"
