#include "feedscope/loader/batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace feedscope {

const at::Tensor& Batch::operator[](std::size_t position) const {
    if (position >= size())
        throw std::out_of_range(fmt::format("expected a position below {}, found {}", size(), position));
    return parts_.tensors[position];
}

const at::Tensor& Batch::operator[](std::string_view name) const {
    const std::size_t position = position_of(name);
    if (position >= size()) {
        throw std::out_of_range(
            fmt::format("the batch has no \"{}\"; it has {}", name, fmt::join(names(), ", ")));
    }
    return parts_.tensors[position];
}

std::optional<at::Tensor> Batch::get_named(std::string_view name) const {
    const std::size_t position = position_of(name);
    return position < size() ? std::optional(parts_.tensors[position]) : std::nullopt;
}

std::size_t Batch::position_of(std::string_view name) const noexcept {
    return std::find(names().begin(), names().end(), name) - names().begin();
}

}  // namespace feedscope
