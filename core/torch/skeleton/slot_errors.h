#pragma once
#include <cstddef>
#include <string_view>

#include "feedscope/base/error.h"

namespace feedscope {

// The declared slots are not the expression's.
class NotSameSlot : public LayoutError {
public:
    using LayoutError::LayoutError;
};

// The slots declared, or the inputs given for them, differ from the expression's even in number.
class IncorrectSlotAmount : public NotSameSlot {
public:
    IncorrectSlotAmount(std::size_t expected, std::size_t got, std::string_view where = "skeleton");

    std::size_t expected() const noexcept { return expected_; }
    std::size_t got() const noexcept { return got_; }

private:
    std::size_t expected_;
    std::size_t got_;
};

// An input has another shape or dtype than its slot, or is on another device than the others.
class NotSameLayoutAtSlot : public LayoutError {
public:
    explicit NotSameLayoutAtSlot(std::size_t slot, std::string_view expected = "the slot's layout",
                                 std::string_view found = "another");

    std::size_t slot() const noexcept { return slot_; }

private:
    std::size_t slot_;
};

}  // namespace feedscope
