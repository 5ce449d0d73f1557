#pragma once
#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace feedscope {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

// For memory that is visited at random and not yet touched: with small pages, finding the page costs more
// than fetching the bytes. It applies to the whole huge pages within the range.
inline void prefer_huge_pages(void* memory, std::size_t bytes) noexcept {
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
    if (bytes >= skipped + kHugePage)
        madvise(static_cast<std::byte*>(memory) + skipped, (bytes - skipped) / kHugePage * kHugePage,
                MADV_HUGEPAGE);
}

template <class Vector>
void reserve_in_huge_pages(Vector& vector, std::size_t elements) {
    vector.reserve(elements);
    prefer_huge_pages(vector.data(), elements * sizeof(typename Vector::value_type));
}

}  // namespace feedscope
