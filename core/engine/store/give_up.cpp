#include "feedscope/store/give_up.h"

#include <utility>

namespace feedscope {
namespace {

thread_local const GiveUp* innermost_give_up = nullptr;

}  // namespace

GiveUp::GiveUp(std::function<bool()> is_due)
    : is_due_(std::move(is_due)), outer_(std::exchange(innermost_give_up, this)) {}

GiveUp::~GiveUp() {
    innermost_give_up = outer_;
}

void GiveUp::check(std::string_view what) {
    for (const GiveUp* scope = innermost_give_up; scope != nullptr; scope = scope->outer_) {
        if (scope->is_due_ && scope->is_due_())
            throw GaveUp("stopped while waiting for " + std::string(what));
    }
}

}  // namespace feedscope
