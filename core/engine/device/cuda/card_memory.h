#pragma once
#include <list>
#include <mutex>
#include <set>
#include <unordered_map>

#include "feedscope/device/cuda/card.h"

namespace feedscope {

// Our memory on a card. Allocating and freeing stall the card, so blocks that come back are kept for the next
// request of their size. Any thread may call it, and its blocks keep it alive.
class CardMemory : public std::enable_shared_from_this<CardMemory> {
public:
    CardMemory(const Card& card, const Framework& framework) : card_(card), framework_(framework) {}
    ~CardMemory();

    // `first_user` is held back until the block's earlier users have passed it. Null if the card is full.
    Memory allocate(std::int64_t bytes, CUstream first_user);
    // For a block that has left our hands. Other addresses are ignored.
    void add_user(const std::byte* block, CUstream stream);

    // Frees the blocks that have come back.
    void trim();
    // From now on they are freed as they come.
    void close();

    // Fills in all but the pinned bytes and what the framework has released.
    DeviceMemory measure() const;

private:
    struct Block {
        CUdeviceptr address = 0;
        std::int64_t bytes = 0;
        std::set<CUstream> users;  // that have yet to be given an event in `passed`
        std::list<CudaEvent> passed;
    };

    void take_back(CUdeviceptr address) noexcept;
    bool is_capturing(CUstream stream) const;
    void mark_users();
    void free_spares();
    void free(const Block& block);

    const Card& card_;
    const Framework framework_;
    mutable std::mutex mutex_;
    std::unordered_map<CUdeviceptr, Block> lent_;
    std::list<Block> spares_;  // the oldest first
    std::int64_t bytes_ = 0;
    bool is_closed_ = false;
};

}  // namespace feedscope
