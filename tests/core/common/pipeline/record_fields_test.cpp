#include "feedscope/base/error.h"
#include "feedscope/block/dtype.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/pipeline/schema.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {

class RecordFieldsTest : public QObject {
    Q_OBJECT

    // `rest` starts at line 4.
    static Pipeline parse(const std::string& rest, const Overrides& overrides = {}) {
        return parse_pipeline("[source]\npath = \"a.bin\"\nkind = \"records\"\n" + rest, "/data/p.toml",
                              overrides);
    }

private Q_SLOTS:
    void everySpellingGivesTheSameFields() {
        const std::string list =
            "[{name = 'a \"b\"', dtype = 'uint8'}, {name = 'image', dtype = 'Int16', shape = [3, 2]}]";
        const Pipeline pipeline = parse("header_bytes = 16\nfields = " + list);
        QCOMPARE(pipeline.source.header_bytes, 16);
        QCOMPARE(pipeline.source.fields,
                 (std::vector<RecordField>{{"a \"b\"", "uint8"}, {"image", "int16", {3, 2}}}));
        QCOMPARE(parse("header_bytes = 16\n[[source.fields]]\nname = 'a \"b\"'\ndtype = 'uint8'\n"
                       "[[source.fields]]\nname = 'image'\ndtype = 'int16'\nshape = [3, 2]"),
                 pipeline);
        QCOMPARE(parse("fields = [{name = 'old', dtype = 'bool'}]",
                       {"source.header_bytes=16", "source.fields=" + list}),
                 pipeline);
        QCOMPARE(parse_pipeline(to_toml(pipeline), "/elsewhere/p.toml"), pipeline);
    }

    void theSchemaKnowsEveryDtype() {
        QCOMPARE(dtype_names().size(), kDtypeFacts.size());
        for (std::size_t i = 0; i < kDtypeFacts.size(); ++i) QCOMPARE(dtype_names()[i], kDtypeFacts[i].name);
    }

    void mistakesNameTheirLine_data() {
        QTest::addColumn<QString>("keys");
        QTest::addColumn<QString>("message");
        const auto add = [](const char* keys, const char* message) {
            QTest::newRow(message) << keys << message;
        };
        add("name = 'b'\ndtype = 'flaot32'", R"(found "flaot32"; did you mean "float32"?)");
        add("name = 'b'\ndtype = 'uint8'\nshpe = [1]",
            R"(line 10: unknown key "shpe" in source.fields; did you mean "shape"?)");
        add("name = 'b'", "line 7: source.fields: each field needs a name and a dtype");
        add("name = 5", "line 8: source.fields: name: expected a name in quotes, found 5");
        add("name = 'a'\ndtype = 'uint8'",
            R"(line 7: source.fields: a field cannot have the name "a": an earlier)");
        add("name = 'keys'\ndtype = 'uint8'", "a dump has a keys.npy of its own");
        add("name = '../b'\ndtype = 'uint8'", "no slash");
        add("name = ''\ndtype = 'uint8'", "a name has 1 to");
        add("name = 'b'\ndtype = 'uint8'\nshape = [2.5]", "line 10: source.fields: shape: expected a list");
        add("name = 'b'\ndtype = 'uint8'\nshape = [3, 0]", "found [3, 0]");
        add("name = 'b'\ndtype = 'uint8'\nshape = [65536, 9223372036854775807]",
            "expected 1 to 1,073,741,824 elements");
    }
    void mistakesNameTheirLine() {
        QFETCH(QString, keys);
        QFETCH(QString, message);
        const std::string first = "[[source.fields]]\nname = 'a'\ndtype = 'uint8'\n[[source.fields]]\n";
        VERIFY_CONTAINS(message_of<ConfigError>([&] { parse(first + keys.toStdString()); }),
                        message.toStdString());
    }

    void fieldsAndRecordsNeedEachOther() {
        const auto refusal = [](const Overrides& overrides) {
            return message_of<ConfigError>([&] { parse("", overrides); });
        };
        VERIFY_CONTAINS(refusal({}), "p.toml: source.fields is missing");
        VERIFY_CONTAINS(refusal({"source.fields=[]"}),
                        "--set source.fields=[]: source.fields: expected a list");
        VERIFY_CONTAINS(refusal({"source.fields=[{name='a'}]"}), "--set source.fields=[{name='a'}]: ");
        VERIFY_CONTAINS(refusal({"source.kind=auto", "source.header_bytes=1"}), R"(needs kind = "records")");
    }
};

FEEDSCOPE_TEST(RecordFieldsTest);

}  // namespace feedscope::test

#include "record_fields_test.moc"
