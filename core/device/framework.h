#pragma once
#include <cstdint>

namespace feedscope {

// What runs the model on the same card. The default stands for none.
struct Framework {
    // The calling thread's current stream there, as the driver knows it.
    void* (*stream)(int card) = [](int) -> void* { return nullptr; };
    // How much more it has held of the card's memory than it holds now.
    std::int64_t (*released_bytes)(int card) = [](int) -> std::int64_t { return 0; };
    // Gives back to the driver what it holds unused.
    void (*empty_cache)() = [] {};
};

}  // namespace feedscope
