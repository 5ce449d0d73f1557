// OpenMP reads its policy as it is loaded, before main(). So a program that links LibTorch restarts itself
// once to get what let_torch_threads_sleep() gives the others.
#include <sys/auxv.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

namespace {

void restart_with_passive_waiting(int /*argc*/, char** argv, char** environment) {
    std::string policy = "OMP_WAIT_POLICY=PASSIVE";
    std::vector<char*> extended{policy.data()};
    for (; *environment != nullptr; ++environment) {
        if (std::string_view(*environment).starts_with("OMP_WAIT_POLICY=")) return;
        extended.push_back(*environment);
    }
    extended.push_back(nullptr);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers.
    execve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), argv, extended.data());
}

// This runs before any library's initialisers, so little is done twice.
[[gnu::used, gnu::section(".preinit_array")]] const auto kRestart = &restart_with_passive_waiting;

}  // namespace
