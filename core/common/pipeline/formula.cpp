#include "feedscope/pipeline/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Kind = Formula::Kind;
using Term = Formula::Term;

constexpr std::array<std::string_view, 5> kNames{"x", "log2", "exp", "sqrt", "clamp"};
constexpr std::array kNamedKinds{Kind::Field, Kind::Log2, Kind::Exp, Kind::Sqrt, Kind::Clamp};

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

// Bytes beyond ASCII count as letters, so that a message never cuts a character in two.
bool is_in_name(char letter) {
    return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z') || (letter & 0x80) != 0;
}

bool is_number(const Term& term) {
    return term.kind == Kind::Number;
}

double worked_out(Kind kind, std::span<const Term> operands) {
    const double first = operands.front().number;
    const double last = operands.back().number;
    switch (kind) {
        case Kind::Negate: return -first;
        case Kind::Log2: return std::log2(first);
        case Kind::Exp: return std::exp(first);
        case Kind::Sqrt: return std::sqrt(first);
        case Kind::Add: return first + last;
        case Kind::Subtract: return first - last;
        case Kind::Multiply: return first * last;
        case Kind::Divide: return first / last;
        default: return std::clamp(first, operands[1].number, last);
    }
}

class FormulaParser {
public:
    explicit FormulaParser(std::string_view text) : text_(text) {}

    Formula parse() && {
        sum();
        if (next() != '\0' || at_ < text_.size()) expected("+, -, * or /");
        if (is_number(terms_.back())) {
            throw ConfigError(
                fmt::format("value of expression: \"{}\" does not use x, which is the field", text_));
        }
        return {std::move(terms_)};
    }

private:
    void sum() {
        product();
        while (next() == '+' || next() == '-') {
            const Kind kind = text_[at_++] == '+' ? Kind::Add : Kind::Subtract;
            product();
            emit(kind, 2);
        }
    }

    void product() {
        factor();
        while (next() == '*' || next() == '/' || next() == '^') {
            if (next() == '^' || text_.substr(at_).starts_with("**"))
                refuse(at_, "there are no powers; write x * x, sqrt(x) or exp(x)");
            const Kind kind = text_[at_++] == '*' ? Kind::Multiply : Kind::Divide;
            factor();
            emit(kind, 2);
        }
    }

    void factor() {
        bool negated = false;
        while (next() == '+' || next() == '-') negated ^= text_[at_++] == '-';
        if (is_digit(next()) || next() == '.') {
            number();
        } else if (is_in_name(next())) {
            name();
        } else if (next() == '(') {
            open();
            sum();
            close();
        } else {
            expected("x, a number, a function or \"(\"");
        }
        if (negated) emit(Kind::Negate, 1);
    }

    void number() {
        double value = 0;
        const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), value);
        if (error == std::errc::invalid_argument) expected("a number");
        if (error != std::errc()) refuse(at_, "this number is beyond float64");
        at_ = end - text_.data();
        terms_.push_back({Kind::Number, value});
    }

    void name() {
        const std::size_t start = at_;
        const std::string_view name = word();
        const auto* found = std::find(kNames.begin(), kNames.end(), name);
        if (found == kNames.end()) {
            refuse(start, fmt::format(R"(unknown name "{}"; did you mean "{}"? The names are {})", name,
                                      nearest_name(name, kNames), fmt::join(kNames, ", ")));
        }
        at_ += name.size();
        const Kind kind = kNamedKinds[found - kNames.begin()];
        if (kind == Kind::Field) return terms_.push_back({kind});

        open();
        sum();
        if (kind == Kind::Clamp) {
            const double low = bound();
            const double high = bound();
            if (low > high)
                refuse(start, fmt::format("expected clamp's lower bound first, found {} and {}", low, high));
        }
        close();
        emit(kind, kind == Kind::Clamp ? 3 : 1);
    }

    double bound() {
        if (next() != ',') expected("\",\" and a bound, as in clamp(x, 0, 1)");
        const std::size_t start = ++at_;
        sum();
        if (!is_number(terms_.back()) || std::isnan(terms_.back().number)) {
            refuse(text_.find_first_not_of(' ', start),
                   fmt::format("expected a number as clamp's bound, found \"{}\"",
                               trimmed(text_.substr(start, at_ - start))));
        }
        return terms_.back().number;
    }

    void open() {
        if (next() != '(') expected("\"(\"");
        if (++depth_ > Formula::kDeepestNesting)
            refuse(at_, fmt::format("brackets nest more than {} deep", Formula::kDeepestNesting));
        ++at_;
    }

    void close() {
        if (next() != ')') expected("\")\"");
        --depth_;
        ++at_;
    }

    // An operand that ends in a Number is nothing else, so the last terms tell whether all are numbers.
    void emit(Kind kind, std::size_t operands) {
        const std::span<const Term> last = std::span(terms_).last(operands);
        if (!std::all_of(last.begin(), last.end(), is_number)) return terms_.push_back({kind});
        const double value = worked_out(kind, last);
        terms_.resize(terms_.size() - operands);
        terms_.push_back({Kind::Number, value});
    }

    // Passes over white space. '\0' at the end.
    char next() {
        at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
        return at_ < text_.size() ? text_[at_] : '\0';
    }

    std::string_view word() const {
        std::size_t end = at_;
        while (end < text_.size() && is_in_name(text_[end])) ++end;
        return text_.substr(at_, std::max<std::size_t>(end - at_, 1));
    }

    [[noreturn]] void expected(std::string_view what) const {
        refuse(at_, fmt::format("expected {}, found {}", what,
                                at_ < text_.size() ? fmt::format("\"{}\"", word()) : "the end"));
    }

    [[noreturn]] void refuse(std::size_t at, std::string_view reason) const {
        throw ConfigError(
            fmt::format("value of expression, at character {} of \"{}\": {}", at + 1, text_, reason));
    }

    std::string_view text_;
    std::size_t at_ = 0;
    int depth_ = 0;
    std::vector<Term> terms_;
};

}  // namespace

Formula parse_formula(std::string_view text) {
    if (trimmed(text).empty())
        throw ConfigError(R"x(expression needs "value": a formula of x, such as "log2(x + 1) * 0.5")x");
    if (text.size() > Formula::kMostCharacters) {
        throw ConfigError(fmt::format("value of expression: expected at most {} characters, found {}",
                                      format_count(Formula::kMostCharacters),
                                      format_count(static_cast<double>(text.size()))));
    }
    return FormulaParser(text).parse();
}

}  // namespace feedscope
