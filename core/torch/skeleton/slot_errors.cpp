#include "feedscope/skeleton/slot_errors.h"

#include <fmt/format.h>

#include "feedscope/base/units.h"

namespace feedscope {

IncorrectSlotAmount::IncorrectSlotAmount(std::size_t expected, std::size_t got, std::string_view where)
    : NotSameSlot(fmt::format("{}: expected {}, found {}", where,
                              format_counted(static_cast<std::int64_t>(expected), "slot"), got)),
      expected_(expected),
      got_(got) {}

NotSameLayoutAtSlot::NotSameLayoutAtSlot(std::size_t slot, std::string_view expected, std::string_view found)
    : LayoutError(fmt::format("slot {}: expected {}, found {}", slot, expected, found)), slot_(slot) {}

}  // namespace feedscope
