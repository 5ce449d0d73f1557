#include <fmt/format.h>

#include "commands.h"
#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/report/json_text.h"
#include "feedscope/run/built_in_models.h"
#include "feedscope/selftest/doctor.h"
#include "terminal.h"

namespace feedscope::cli {

ExitStatus doctor_command(const Arguments& arguments) {
    const std::int64_t memory = available_memory();
    std::string torch_version;
    std::string why_no_models;
    try {
        torch_version = built_in_models().framework().version;
    } catch (const Error& error) {
        why_no_models = error.what();
    }
    std::string text =
        fmt::format("{}\n{}: {} usable, {} of memory available\n", versions_text(version(), torch_version),
                    cpu_model(), format_counted(usable_cpus(), "core"), format_bytes(memory));
    if (!why_no_models.empty()) text += fmt::format("Training is not checked, because {}.\n", why_no_models);
    if (!why_no_cuda().empty()) text += fmt::format("No CUDA device: {}\n", why_no_cuda());
    const std::string warning = idle_card_warning();
    if (!warning.empty()) print_warning(warning);

    bool passed = warning.empty();
    Json devices = Json::array();
    for (const DeviceInfo& device : list_devices()) {
        text += fmt::format("\n{} ({}{})\n", device.name, device.model,
                            device.memory_bytes > 0 ? ", " + format_bytes(device.memory_bytes) : "");
        Json checks = Json::array();
        for (const DeviceCheck& check : examine_device(device, why_no_models.empty())) {
            passed &= check.passed;
            text += fmt::format("  {:<9} {}: {}\n", check.name, check.passed ? "ok" : "FAILED", check.detail);
            checks.push_back({{"name", check.name}, {"passed", check.passed}, {"detail", check.detail}});
        }
        devices.push_back({{"name", device.name},
                           {"model", device.model},
                           {"memory_bytes", device.memory_bytes},
                           {"checks", checks}});
    }

    const Json report{{"passed", passed},
                      {"version", version()},
                      {"torch_version", or_null(torch_version)},
                      {"why_no_models", or_null(why_no_models)},
                      {"cpu_model", cpu_model()},
                      {"cpus", usable_cpus()},
                      {"memory_available_bytes", memory},
                      {"why_no_cuda", or_null(why_no_cuda())},
                      {"devices", devices}};
    print(arguments.json ? json_text(report) : text);
    return passed ? ExitStatus::Ok : ExitStatus::Finding;
}

}  // namespace feedscope::cli
