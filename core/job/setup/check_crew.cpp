#include "feedscope/setup/check_crew.h"

#include <algorithm>
#include <future>

#include "feedscope/base/machine.h"
#include "feedscope/store/give_up.h"

namespace feedscope {

void CheckCrew::run(const std::string& task, std::int64_t samples, const std::function<void()>& work) {
    constexpr std::chrono::milliseconds kInterval(100);
    constexpr std::int64_t kMostThreads = 512;
    const auto report = [&] {
        if (options_.on_progress) options_.on_progress({done_, samples, task});
    };
    const auto guarded = [&] {
        const GiveUp give_up([this] { return stopped(); });
        try {
            work();
        } catch (const GaveUp&) {
            return;
        } catch (...) {
            has_failed_ = true;
            throw;
        }
    };

    done_ = 0;
    report();
    std::vector<std::future<void>> workers(
        std::clamp<std::int64_t>(options_.workers.value_or(usable_cpus()), 1, kMostThreads));
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, guarded);
    for (std::future<void>& worker : workers) {
        while (worker.wait_for(kInterval) == std::future_status::timeout) report();
        worker.get();
    }
    report();
}

}  // namespace feedscope
