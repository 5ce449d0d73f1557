#include "feedscope/device/cuda/card_memory.h"

#include <algorithm>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// Of one size. More come back only from a script that has collected batches, and its model needs the room.
constexpr std::int64_t kMostSpares = 8;

}  // namespace

CardMemory::~CardMemory() {
    if (!card_.is_inherited()) free_spares();
}

Memory CardMemory::allocate(std::int64_t bytes, CUstream first_user) {
    bytes = std::max<std::int64_t>(bytes, 1);
    const Card::Scope scope(card_);
    const std::lock_guard lock(mutex_);
    CUdeviceptr address = 0;
    const auto spare = std::ranges::find_if(
        spares_, [&](const Block& block) { return block.bytes == bytes && block.users.empty(); });
    if (spare != spares_.end()) {
        for (const CudaEvent& event : spare->passed) event.hold_back(first_user);
        address = spare->address;
        spares_.erase(spare);
    } else {
        CUresult result = driver().cuMemAlloc(&address, bytes);
        if (result == CUDA_ERROR_OUT_OF_MEMORY && !spares_.empty()) {
            free_spares();
            result = driver().cuMemAlloc(&address, bytes);
        }
        if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
        check(result, "allocate memory");
        bytes_ += bytes;
    }
    lent_[address] = {address, bytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers.
    return {reinterpret_cast<std::byte*>(address),
            [self = shared_from_this(), address](std::byte*) { self->take_back(address); }};
}

void CardMemory::add_user(const std::byte* block, CUstream stream) {
    const std::lock_guard lock(mutex_);
    // A prefetcher takes a batch on a stream of its own, for use on the default one.
    if (const auto found = lent_.find(reinterpret_cast<CUdeviceptr>(block)); found != lent_.end())
        found->second.users.insert({stream, nullptr});
    mark_users();
}

void CardMemory::take_back(CUdeviceptr address) noexcept {
    if (card_.is_inherited()) return;
    try {
        const std::lock_guard lock(mutex_);
        Block& block = spares_.emplace_back(std::move(lent_.extract(address).mapped()));
        if (!is_closed_ && std::ranges::count(spares_, block.bytes, &Block::bytes) <= kMostSpares) {
            mark_users();
        } else if (!is_capturing(static_cast<CUstream>(framework_.stream(card_.index())))) {
            free(block);
            spares_.pop_back();
        }
    } catch (const std::exception&) {
        // The card has failed, as its next use will say. The block keeps its users, so it is not lent again.
        return;
    }
}

bool CardMemory::is_capturing(CUstream stream) const {
    const Card::Scope scope(card_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver().cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// An event on a stream that is being captured would become part of the graph, so that one waits for later.
void CardMemory::mark_users() {
    for (Block& block : spares_) {
        std::erase_if(block.users, [&](CUstream stream) {
            if (is_capturing(stream)) return false;
            block.passed.emplace_back(card_, stream);
            return true;
        });
    }
}

// The driver waits for the work that is queued. It fails only once the card has, and then nothing is needed.
void CardMemory::free(const Block& block) {
    const Card::Scope scope(card_);
    driver().cuMemFree(block.address);
    bytes_ -= block.bytes;
}

void CardMemory::free_spares() {
    for (const Block& block : spares_) free(block);
    spares_.clear();
}

void CardMemory::trim() {
    const std::lock_guard lock(mutex_);
    free_spares();
}

void CardMemory::close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    free_spares();
}

DeviceMemory CardMemory::measure() const {
    const Card::Scope scope(card_);
    const std::lock_guard lock(mutex_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(driver().cuMemGetInfo(&free, &total), "measure its memory");
    return {static_cast<std::int64_t>(free), static_cast<std::int64_t>(total), bytes_};
}

}  // namespace feedscope
