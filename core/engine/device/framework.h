#pragma once
#include <cstdint>
#include <exception>
#include <optional>
#include <string>

namespace feedscope {

// What the engine needs of whatever runs the model. The default stands for none.
struct Framework {
    std::string version;

    // Empty if it can use the machine's cards.
    std::string (*why_no_cards)() = [] { return std::string(); };
    // The calling thread's. Empty if that is card 0 only because none has been chosen or used.
    std::optional<int> (*current_card)() = [] { return std::optional<int>(); };
    // The calling thread's current stream there, as the driver knows it. It is called under locks.
    void* (*stream)(int card) = [](int) -> void* { return nullptr; };
    // How much more it has held of the card's memory than it holds now.
    std::int64_t (*released_bytes)(int card) = [](int) -> std::int64_t { return 0; };
    // Gives back to the driver what it holds unused.
    void (*empty_cache)() = [] {};
    // Whether that is how it says that a card is full.
    bool (*is_out_of_memory)(const std::exception& error) = [](const std::exception&) { return false; };
    // Each worker calls it first, so that the operators of a dataset or transform start no threads of their
    // own.
    void (*prepare_worker)() = [] {};
};

}  // namespace feedscope
