#pragma once
#include <cstddef>
#include <string_view>
#include <vector>

namespace feedscope {

// The `value` of an expression transform, with each operation after its operands. Parts without x are already
// worked out, in float64, so every operation has an operand that is not a Number.
struct Formula {
    static constexpr std::size_t kMostCharacters = 1000;
    static constexpr int kDeepestNesting = 32;

    // Clamp's second and third operands are Numbers.
    enum class Kind { Field, Number, Negate, Log2, Exp, Sqrt, Add, Subtract, Multiply, Divide, Clamp };
    struct Term {
        Kind kind = Kind::Field;
        double number = 0;

        bool operator==(const Term&) const = default;
    };

    std::vector<Term> terms;
};

// Throws ConfigError, with the place of the fault and the nearest valid name.
Formula parse_formula(std::string_view text);

}  // namespace feedscope
