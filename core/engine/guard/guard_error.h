#pragma once
#include <memory>

#include "feedscope/base/error.h"
#include "feedscope/trace/findings.h"

namespace feedscope {

// A guard fired, and the action is "stop" or the loader cannot go on.
class GuardError : public Error {
public:
    explicit GuardError(Violation violation)
        : Error(violation.sentence()), violation_(std::make_shared<Violation>(std::move(violation))) {}

    const Violation& violation() const noexcept { return *violation_; }

private:
    std::shared_ptr<const Violation> violation_;  // so that copying an exception cannot throw
};

}  // namespace feedscope
