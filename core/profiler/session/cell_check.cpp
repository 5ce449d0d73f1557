#include "feedscope/session/cell_check.h"

#include <fmt/format.h>

#include <cmath>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

constexpr std::int64_t kLargestAmount = std::int64_t{1} << 59;
constexpr double kLargestFigure = 1e12;

[[noreturn]] void refuse(const CellCheck& check, std::string_view column, auto value) {
    throw SessionError(fmt::format("the session {} is damaged: {}.{} cannot be {}",
                                   check.database.file().string(), check.table, column, value));
}

}  // namespace

void CellCheck::check_unusual(ColumnName column, std::int64_t value) const {
    const std::string name = fmt::format("{}{}", column.stem, column.suffix);
    const bool is_amount = name.ends_with("bytes") || name.ends_with("_ns");
    // Such times are differences between two clocks.
    const std::int64_t least = name.ends_with("_ns") ? -kLargestAmount : 0;
    // A script may log or pause before its first step.
    const bool is_of_a_loop =
        table == "metrics" || table == "pauses" || table == "violations" || table == "process_memory";
    const bool may_be_none = name == "worker" || name == "element" || name == "writer_started" ||
                             (is_of_a_loop && (name == "step" || name == "epoch"));
    if (is_amount ? value < least || value > kLargestAmount : !(may_be_none && value == -1))
        refuse(*this, name, value);
}

void CellCheck::check_unusual(ColumnName column, double value) const {
    const std::string name = fmt::format("{}{}", column.stem, column.suffix);
    const bool is_moment = name.ends_with("_s") && name != "picks_per_s";
    if (!name.ends_with("value") && name != "oddness" &&
        !(std::abs(value) <= (is_moment ? kLargestTime : kLargestFigure)))
        refuse(*this, name, value);
}

}  // namespace feedscope
