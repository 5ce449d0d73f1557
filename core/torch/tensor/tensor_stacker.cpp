#include "feedscope/tensor/tensor_stacker.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/accumulate.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/stack_file.h"
#include "feedscope/base/units.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

using Sources = std::span<const std::byte* const>;

std::string described(const at::Tensor& tensor) {
    return fmt::format("{} {}{}", Shape(tensor.sizes().vec()).to_string(),
                       c10::getDtypeNames(tensor.scalar_type()).first,
                       tensor.is_cpu() ? "" : " on " + tensor.device().str());
}

void check_alike(at::TensorList tensors) {
    if (tensors.empty()) throw LayoutError("expected at least one tensor to stack, found none");
    const at::Tensor& first = tensors.front();
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const at::Tensor& tensor = tensors[i];
        if (!tensor.defined()) throw LayoutError(fmt::format("cannot stack: tensor {} is undefined", i));
        if (tensor.sizes() != first.sizes() || tensor.dtype() != first.dtype() ||
            tensor.device() != first.device()) {
            throw LayoutError(fmt::format("cannot stack: tensor {} is {}, but tensor 0 is {}", i,
                                          described(tensor), described(first)));
        }
    }
}

bool needs_libtorch(const at::Tensor& tensor) {
    return !tensor.is_cpu() || tensor.layout() != at::kStrided || tensor.is_quantized() ||
           (tensor.requires_grad() && c10::GradMode::is_enabled());
}

// True if its bytes are its elements, in order.
bool is_dense(const at::Tensor& tensor) {
    return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg() && !tensor._is_zerotensor();
}

bool pays_to_share(at::TensorList tensors, const StackOptions& options) {
    const std::int64_t count = std::ssize(tensors);
    const at::Tensor& first = tensors.front();
    return options.parallel && count > options.parallel_tensors &&
           first.numel() > options.parallel_elements &&
           backend_for(first, count * first.numel()) == Backend::ParallelSimd;
}

std::vector<std::int64_t> stacked_sizes(at::TensorList tensors, std::int64_t dim) {
    std::vector<std::int64_t> sizes = tensors.front().sizes().vec();
    sizes.insert(sizes.begin() + dim, std::ssize(tensors));
    return sizes;
}

// A large result is fresh from the system, and faulting it in by small pages takes longer than the copy.
void prefer_huge_pages(std::byte* memory, std::int64_t bytes) {
    constexpr std::int64_t kHugePage = 2 * kMiB;
    if (bytes < 2 * kHugePage) return;
    const auto skipped = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(memory) % kHugePage);
    ::madvise(memory + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// A result is a run of bytes from each source in turn, round after round. This writes any span of it.
void copy_runs(Sources sources, std::int64_t run, std::byte* result, std::int64_t begin, std::int64_t end) {
    std::int64_t source = begin / run % std::ssize(sources);
    std::int64_t offset = begin / run / std::ssize(sources) * run;
    for (std::int64_t done = begin % run; begin < end; done = 0) {
        const std::int64_t bytes = std::min(run - done, end - begin);
        std::memcpy(result + begin, sources[source] + offset + done, bytes);
        begin += bytes;
        if (++source == std::ssize(sources)) {
            source = 0;
            offset += run;
        }
    }
}

// Runs this short make the copy a transposition, which goes tile by tile to use whole cache lines.
template <std::int64_t kRun>
void interleave(Sources sources, std::byte* result, std::int64_t first_round, std::int64_t end_round) {
    constexpr std::int64_t kTile = 16;
    const std::int64_t stride = kRun * std::ssize(sources);
    for (std::int64_t round = first_round; round < end_round; round += kTile) {
        const std::int64_t rounds = std::min(kTile, end_round - round);
        std::byte* column = result + round * stride;
        for (const std::byte* source : sources) {
            source += round * kRun;
#pragma GCC unroll 8
            for (std::int64_t i = 0; i < rounds; ++i)
                std::memcpy(column + i * stride, source + i * kRun, kRun);
            column += kRun;
        }
    }
}

auto interleaver_for(std::int64_t run) -> decltype(&interleave<1>) {
    switch (run) {
        case 1: return interleave<1>;
        case 2: return interleave<2>;
        case 4: return interleave<4>;
        case 8: return interleave<8>;
        default: return nullptr;
    }
}

at::Tensor stack_in_memory(at::TensorList tensors, std::int64_t dim, bool parallel) {
    const at::Tensor& first = tensors.front();
    at::Tensor result = at::empty(stacked_sizes(tensors, dim), first.scalar_type());
    if (result.numel() == 0) return result;
    auto* const bytes = static_cast<std::byte*>(result.mutable_data_ptr());
    prefer_huge_pages(bytes, static_cast<std::int64_t>(result.nbytes()));

    // Cuts the result into `parts` equal ones, and calls `copy` for ranges of them.
    const auto share = [&](std::int64_t parts, std::int64_t elements_per_thread, const auto& copy) {
        if (!parallel) return copy(0, parts);
        at::parallel_for(0, parts, divide_up(elements_per_thread, result.numel() / parts), copy);
    };

    if (!std::all_of(tensors.begin(), tensors.end(), is_dense)) {
        share(std::ssize(tensors), kElementsPerThread, [&](std::int64_t begin, std::int64_t end) {
            // Other threads lack the caller's modes, and this one may write to a result made under any.
            const c10::InferenceMode untracked;
            for (std::int64_t i = begin; i < end; ++i) result.select(dim, i).copy_(tensors[i]);
        });
        return result;
    }

    std::vector<const std::byte*> sources(tensors.size());
    std::transform(tensors.begin(), tensors.end(), sources.begin(), bytes_of);
    const std::int64_t element = first.element_size();
    const std::int64_t rounds = c10::multiply_integers(first.sizes().slice(0, dim));
    const std::int64_t run = first.numel() / rounds * element;
    if (const auto interleaver = interleaver_for(run)) {
        share(rounds, kElementsPerThread,
              [&](std::int64_t begin, std::int64_t end) { interleaver(sources, bytes, begin, end); });
    } else {
        // Whole runs copy so fast that a thread must have more of them to pay for its waking.
        share(result.numel(), std::max(kElementsPerThread, kMiB / element),
              [&](std::int64_t begin, std::int64_t end) {
                  copy_runs(sources, run, bytes, begin * element, end * element);
              });
    }
    return result;
}

void append(const at::Tensor& tensor, StackFile& file) {
    const at::Tensor plain = tensor.detach().resolve_conj().resolve_neg().contiguous();
    file.append({static_cast<const std::byte*>(plain.const_data_ptr()), plain.nbytes()});
}

// Appends the result in order, so that each page of the file is written once and no more than a window of
// it is ever made in memory.
void append_stacked(at::TensorList tensors, std::int64_t dim, bool parallel, StackFile& mapped) {
    constexpr std::int64_t kWindowBytes = std::int64_t{8} << 20;
    if (dim == 0) {
        for (const at::Tensor& tensor : tensors) append(tensor, mapped);
        return;
    }
    const std::int64_t rows = tensors.front().size(0);
    const auto row_bytes = static_cast<std::int64_t>(tensors.front().nbytes() * tensors.size()) / rows;
    const std::int64_t rows_at_once = kWindowBytes / row_bytes;
    std::vector<at::Tensor> parts(tensors.size());
    for (std::int64_t row = 0; row < rows; row += std::max<std::int64_t>(rows_at_once, 1)) {
        std::transform(tensors.begin(), tensors.end(), parts.begin(), [&](const at::Tensor& tensor) {
            return rows_at_once > 0 ? tensor.slice(0, row, row + rows_at_once) : tensor.select(0, row);
        });
        if (rows_at_once > 0) {
            append(stack_in_memory(parts, dim, parallel), mapped);
        } else {
            append_stacked(parts, dim - 1, parallel, mapped);
        }
    }
}

at::Tensor stack_in_file(at::TensorList tensors, std::int64_t dim, const StackOptions& options) {
    const at::Tensor& first = tensors.front();
    const Shape shape(stacked_sizes(tensors, dim));
    if (shape.element_count() == 0) return stack_in_memory(tensors, dim, false);
    StackFile mapped =
        StackFile::in_folder(options.mapping_folder.empty() ? user_cache_folder() : options.mapping_folder,
                             shape.element_count() * first.element_size());
    append_stacked(tensors, dim, pays_to_share(tensors, options), mapped);
    const std::shared_ptr<std::byte> elements = std::move(mapped).map();
    return at::from_blob(
        elements.get(), shape.dims(), [elements](void*) {}, at::TensorOptions(first.scalar_type()));
}

}  // namespace

std::string_view name_of(StackStrategy strategy) noexcept {
    constexpr std::array kNames{"sequential", "parallel", "memory-mapped", "gpu", "libtorch"};
    return kNames[static_cast<std::size_t>(strategy)];
}

StackStrategy TensorStacker::strategy_for(at::TensorList tensors) const {
    check_alike(tensors);
    const at::Tensor& first = tensors.front();
    if (backend_for(first, first.numel()) == Backend::Gpu) return StackStrategy::Gpu;
    if (std::any_of(tensors.begin(), tensors.end(), needs_libtorch)) return StackStrategy::LibTorch;
    if (options_.memory_mapping && std::ssize(tensors) > options_.mapped_tensors)
        return StackStrategy::MemoryMapped;
    return pays_to_share(tensors, options_) ? StackStrategy::Parallel : StackStrategy::Sequential;
}

at::Tensor TensorStacker::stack(at::TensorList tensors, std::int64_t dim) const {
    const StackStrategy strategy = strategy_for(tensors);
    const std::int64_t rank = tensors.front().dim() + 1;
    if (dim < -rank || dim >= rank) {
        throw LayoutError(fmt::format("cannot stack tensors of {}: expected a dim from {} to {}, found {}",
                                      described(tensors.front()), -rank, rank - 1, dim));
    }
    if (dim < 0) dim += rank;
    if (strategy == StackStrategy::Gpu || strategy == StackStrategy::LibTorch) return at::stack(tensors, dim);
    if (strategy == StackStrategy::MemoryMapped) return stack_in_file(tensors, dim, options_);
    return stack_in_memory(tensors, dim, strategy == StackStrategy::Parallel);
}

}  // namespace feedscope
