#pragma once
#include <csignal>
#include <thread>

namespace feedscope {

// A thread that takes no signals. One that it took would not wake the script's own thread from a sleep.
template <class Function>
std::jthread quiet_thread(Function function) {
    struct Blocking {
        sigset_t before{};
        Blocking() {
            sigset_t all;
            sigfillset(&all);
            pthread_sigmask(SIG_BLOCK, &all, &before);
        }
        Blocking(const Blocking&) = delete;
        Blocking& operator=(const Blocking&) = delete;
        ~Blocking() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    } const blocking;
    return std::jthread(std::move(function));
}

}  // namespace feedscope
