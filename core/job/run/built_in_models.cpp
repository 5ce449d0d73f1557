#include "feedscope/run/built_in_models.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "feedscope/base/error.h"

#pragma weak feedscope_built_in_models

namespace feedscope {
namespace {

// The command hands its environment on to the window.
constexpr const char* kOwnPolicyMark = "FEEDSCOPE_SET_OMP_WAIT_POLICY";

// Of torch's package. The wheel's command names that of its environment.
std::filesystem::path torch_folder(const std::filesystem::path& programs) {
    const char* const named = std::getenv("FEEDSCOPE_TORCH");
    return named != nullptr ? named : programs / FEEDSCOPE_TORCH_FOLDER;
}

// Such as "2.11.0", from `__version__ = '2.11.0+cu130'`. Empty if there is no torch.
std::string torch_version_in(const std::filesystem::path& folder) {
    std::ifstream file(folder / "version.py");
    for (std::string line; std::getline(file, line);) {
        if (!line.starts_with("__version__")) continue;
        const std::size_t start = line.find_first_of("'\"") + 1;
        return line.substr(start, line.find_first_of("+'\"", start) - start);
    }
    return {};
}

Error models_unavailable(std::string_view why) {
    return Error(
        fmt::format("the built-in models are unavailable: {}. To profile without them, use "
                    "--set workload.kind=fixed --set workload.step_ms=N. To have them, first install "
                    "torch 2.11 or later, and then Feedscope from its source",
                    why));
}

void* open_for_models(const std::filesystem::path& library, int scope) {
    void* const handle = dlopen(library.c_str(), RTLD_LAZY | scope);
    if (handle == nullptr) throw models_unavailable(dlerror());
    return handle;
}

const BuiltInModels* load_models() {
    if (&feedscope_built_in_models != nullptr) return feedscope_built_in_models();
    const std::filesystem::path programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::filesystem::path plug_in = programs / "../lib/feedscope/models.so";
    if (!exists(plug_in)) throw models_unavailable("Feedscope was built without them");
    // LibTorch's C++ interface changes with every release.
    const std::filesystem::path torch = torch_folder(programs);
    if (const std::string found = torch_version_in(torch); found != FEEDSCOPE_TORCH_VERSION) {
        throw models_unavailable(fmt::format("they were built for torch {}, and {}", FEEDSCOPE_TORCH_VERSION,
                                             found.empty() ? "there is no torch" : "this is torch " + found));
    }
    open_for_models(torch / "lib/libtorch_cpu.so", RTLD_GLOBAL);
    if (const std::filesystem::path cuda = torch / "lib/libtorch_cuda.so"; exists(cuda) && has_cuda_driver())
        open_for_models(cuda, RTLD_GLOBAL);
    void* const entry = dlsym(open_for_models(plug_in, RTLD_LOCAL), "feedscope_built_in_models");
    return reinterpret_cast<decltype(&feedscope_built_in_models)>(entry)();
}

}  // namespace

const BuiltInModels& built_in_models() {
    static const BuiltInModels* const models = load_models();
    return *models;
}

void let_torch_threads_sleep() {
    if (std::getenv("OMP_WAIT_POLICY") != nullptr) return;
    setenv("OMP_WAIT_POLICY", "PASSIVE", 0);
    setenv(kOwnPolicyMark, "1", 0);
}

std::vector<std::string> environment_as_given() {
    const bool is_own_policy = std::getenv(kOwnPolicyMark) != nullptr;
    std::vector<std::string> variables;
    for (char** each = environ; *each != nullptr; ++each) {
        const std::string_view entry = *each;
        if (!is_own_policy || !(entry.starts_with("OMP_WAIT_POLICY=") || entry.starts_with(kOwnPolicyMark)))
            variables.emplace_back(entry);
    }
    return variables;
}

}  // namespace feedscope
