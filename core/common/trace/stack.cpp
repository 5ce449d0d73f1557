#include "feedscope/trace/stack.h"

#include <fmt/format.h>

#include <algorithm>

namespace feedscope {

const Frame* telling_frame(const Stack& stack) {
    const auto own =
        std::find_if(stack.rbegin(), stack.rend(), [](const Frame& each) { return each.is_own; });
    return own != stack.rend() ? &*own : stack.empty() ? nullptr : &stack.back();
}

std::string place_of(const Frame& frame) {
    constexpr std::string_view kPackages = "-packages/";
    const std::size_t packages = frame.file.rfind(kPackages);
    const std::size_t start =
        packages != std::string::npos ? packages + kPackages.size() : frame.file.rfind('/') + 1;
    return fmt::format("{}:{} in {}", frame.file.substr(start), frame.line, frame.function);
}

}  // namespace feedscope
