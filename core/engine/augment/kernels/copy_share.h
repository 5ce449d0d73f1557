#pragma once
#include <cstddef>
#include <cstdint>

#include "feedscope/resample/axis.h"

// A copy shared among threads. This is all that a GPU thread does, kept free of CUDA so that the host can
// run and test it.
namespace feedscope {
namespace copy_share {

// `from` and `to` are equally far from a multiple of kWidth.
template <int kWidth>
FEEDSCOPE_HOST_DEVICE void copy_words(const std::byte* from, std::byte* to, std::int64_t bytes,
                                      std::int64_t thread, std::int64_t threads) {
    struct alignas(kWidth) Word {
        std::byte bytes[kWidth];
    };
    const auto to_boundary = static_cast<std::int64_t>((0 - reinterpret_cast<std::uintptr_t>(to)) % kWidth);
    const std::int64_t head = to_boundary < bytes ? to_boundary : bytes;
    const std::int64_t tail = bytes - (bytes - head) % kWidth;
    for (std::int64_t at = thread; at < head; at += threads) to[at] = from[at];
    for (std::int64_t at = head + thread * kWidth; at < tail; at += threads * kWidth) {
        *reinterpret_cast<Word*>(to + at) = *reinterpret_cast<const Word*>(from + at);
    }
    for (std::int64_t at = tail + thread; at < bytes; at += threads) to[at] = from[at];
}

}  // namespace copy_share

// Copies the share of `thread`, in the widest words that the two addresses allow.
FEEDSCOPE_HOST_DEVICE inline void run_copy_share(const std::byte* from, std::byte* to, std::int64_t bytes,
                                                 std::int64_t thread, std::int64_t threads) {
    const std::uintptr_t apart =
        reinterpret_cast<std::uintptr_t>(from) - reinterpret_cast<std::uintptr_t>(to);
    if (apart % 16 == 0) {
        copy_share::copy_words<16>(from, to, bytes, thread, threads);
    } else if (apart % 8 == 0) {
        copy_share::copy_words<8>(from, to, bytes, thread, threads);
    } else if (apart % 4 == 0) {
        copy_share::copy_words<4>(from, to, bytes, thread, threads);
    } else {
        copy_share::copy_words<1>(from, to, bytes, thread, threads);
    }
}

}  // namespace feedscope
