#include "feedscope/pipeline/formula.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/pick/rng.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/pipeline/transform_schema.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

std::string postfix(std::string_view text) {
    constexpr std::array kSpellings{"x", "", "neg", "log2", "exp", "sqrt", "+", "-", "*", "/", "clamp"};
    std::vector<std::string> words;
    for (const auto& [kind, number] : parse_formula(text).terms) {
        words.push_back(kind == Formula::Kind::Number ? fmt::to_string(number)
                                                      : kSpellings[static_cast<int>(kind)]);
    }
    return fmt::to_string(fmt::join(words, " "));
}

std::string refusal(const std::string& text) {
    return message_of<ConfigError>([&] { parse_formula(text); });
}

Pipeline pipeline_with(const std::string& keys, const Overrides& overrides = {}) {
    return parse_pipeline("source.path = 'a'\n[[transform]]\nop = 'expression'\n" + keys, "/p.toml",
                          overrides);
}

}  // namespace

class FormulaTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void operatorsBindAsInArithmetic() {
        QCOMPARE(postfix("log2(x + 1) * 0.5"), "x 1 + log2 0.5 *");
        QCOMPARE(postfix("1 - x - 2 / x / 3"), "1 x - 2 x / 3 / -");
        QCOMPARE(postfix("-x * -+-.5e1"), "x neg 5 *");
        QCOMPARE(postfix(" clamp(exp(x),\n-1, 2) + sqrt(x) "), "x exp -1 2 clamp x sqrt +");
    }

    void partsWithoutXAreWorkedOut() {
        QCOMPARE(postfix("x * (1 / 4 + sqrt(9) - log2(8) * exp(0))"), "x 0.25 *");
        QCOMPARE(postfix("clamp(7, 1, 2 * 2) + x + 1 + 2"), "4 x + 1 + 2 +");
    }

    void aBadFormulaIsRefusedWithItsPlace() {
        VERIFY_CONTAINS(refusal("2 * log(x)"),
                        "character 5 of \"2 * log(x)\": unknown name \"log\"; did you mean \"log2\"?");
        VERIFY_CONTAINS(refusal("X + 1"), "did you mean \"x\"?");
        VERIFY_CONTAINS(refusal("x +"),
                        "character 4 of \"x +\": expected x, a number, a function or \"(\", found the end");
        VERIFY_CONTAINS(refusal("(x + 1"), "expected \")\", found the end");
        VERIFY_CONTAINS(refusal("2x"), "character 2 of \"2x\": expected +, -, * or /, found \"x\"");
        VERIFY_CONTAINS(refusal("x × 2"), "found \"×\"");
        VERIFY_CONTAINS(refusal("exp x"), "expected \"(\", found \"x\"");
        VERIFY_CONTAINS(refusal("x ** 2"), "there are no powers");
        VERIFY_CONTAINS(refusal("x + ."), "expected a number");
        VERIFY_CONTAINS(refusal("x * 1e999"), "beyond float64");
        VERIFY_CONTAINS(refusal("clamp(x, 0)"), "as in clamp(x, 0, 1)");
        VERIFY_CONTAINS(refusal("clamp(x, 0, x + 1)"), "expected a number as clamp's bound, found \"x + 1\"");
        VERIFY_CONTAINS(refusal("clamp(x, 2, 1)"), "lower bound first, found 2 and 1");
        VERIFY_CONTAINS(refusal("1 + 2"), "does not use x");
        VERIFY_CONTAINS(refusal(" "), "needs \"value\"");
    }

    void lengthAndDepthAreLimited() {
        const auto nested = [](int depth) { return std::string(depth, '(') + "x" + std::string(depth, ')'); };
        QCOMPARE(postfix(nested(32)), "x");
        VERIFY_CONTAINS(refusal(nested(33)), "nest more than 32 deep");
        QCOMPARE(postfix(std::string(999, '-') + "x"), "x neg");
        VERIFY_CONTAINS(refusal(std::string(1000, '-') + "x"), "at most 1,000 characters, found 1,001");
    }

    void anyTextIsParsedOrRefused() {
        constexpr std::array kPieces{"x", "x", "1", "2.5", "+",    "-",      "*",
                                     "/", "(", ")", ",",   "exp(", "clamp(", "e"};
        Rng rng(1);
        int parsed = 0;
        for (int trial = 0; trial < 5000; ++trial) {
            std::string text;
            for (auto pieces = rng.below(8); pieces > 0; --pieces) text += kPieces[rng.below(kPieces.size())];
            parsed += refusal(text) == "nothing was thrown" ? 1 : 0;
        }
        QCOMPARE_GT(parsed, 100);
    }

    void aPipelineChecksItsFormulaWhenItIsRead() {
        const Pipeline pipeline = pipeline_with("value = 'x'", {"transform.0.value=exp(x) / 2"});
        QCOMPARE(pipeline.transform[0].value, "exp(x) / 2");
        QVERIFY(parse_pipeline(to_toml(pipeline), "/p.toml") == pipeline);

        const auto refusal_of = [](const char* keys) {
            return message_of<ConfigError>([&] { pipeline_with(keys); });
        };
        VERIFY_CONTAINS(refusal_of("value = 'sqr(x)'"), "/p.toml, line ");
        VERIFY_CONTAINS(refusal_of("value = 'sqr(x)'"), "did you mean \"sqrt\"?");
        VERIFY_CONTAINS(refusal_of(""), "line 2: expression needs \"value\"");
        VERIFY_CONTAINS(refusal_of("valeu = 'x'"), "did you mean \"value\"?");
        VERIFY_CONTAINS(
            message_of<ConfigError>([] { complete_transform({.op = "horizontal_flip", .value = "x"}); }),
            "takes no formula");
    }
};

FEEDSCOPE_TEST(FormulaTest);

}  // namespace feedscope::test

#include "formula_test.moc"
