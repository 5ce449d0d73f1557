#include "feedscope/selftest/stress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/explain.h"
#include "feedscope/base/files.h"
#include "feedscope/base/machine.h"
#include "feedscope/selftest/reference_check.h"
#include "feedscope/selftest/stress_case.h"

namespace feedscope {
namespace {

class StressRun {
public:
    StressRun(const StressRequest& request, const RunControl& control)
        : request_(request), control_(control) {}
    StressRun(const StressRun&) = delete;
    StressRun& operator=(const StressRun&) = delete;
    ~StressRun() { remove_cache(); }

    void run_cycle(std::int64_t cycle, const DeviceInfo& device) {
        Rng rng = PickKey{.sample = cycle, .seed = request_.seed}.rng();
        cycle_ = cycle;
        const StressCase drawn = draw_stress_case(rng, request_, device, cache_folder_);
        try {
            // The second loader finds what the first left in a kept disk cache.
            for (int loaders = drawn.parts.settings.tiers.disk_dir.empty() ? 1 : 2; loaders > 0; --loaders)
                try_loader(drawn, rng);
        } catch (const std::exception& error) {
            outcome_.failures.push_back({cycle, drawn.description, explain(error)});
        }
        remove_cache();
        ++outcome_.cycles;
    }

    StressOutcome& outcome() noexcept { return outcome_; }

private:
    void try_loader(const StressCase& drawn, Rng& rng) {
        std::optional<ArrayLoader> loader;
        timed("building the loader", [&] { loader.emplace(drawn.parts); });
        for (std::uint64_t epoch = 0; epoch < 3; ++epoch) try_epoch(*loader, drawn, epoch, rng);
        outcome_.memory_bytes = std::max(outcome_.memory_bytes, process_memory() - memory_at_start_);
        timed("closing the loader", [&] { loader.reset(); });
    }

    void try_epoch(ArrayLoader& loader, const StressCase& drawn, std::uint64_t epoch, Rng& rng) {
        const std::vector<std::vector<PickKey>> steps = drawn.steps_of(epoch);
        const std::size_t first = rng.bernoulli(0.3) ? rng.below(steps.size()) : 0;
        const std::size_t end = rng.bernoulli(0.3) ? first + rng.below(steps.size() - first) : steps.size();
        ArrayLoader::Epoch batches = loader.epoch(epoch, static_cast<std::int64_t>(first));
        for (std::size_t step = first; step < end && !control_.stopped(); ++step) {
            if (rng.bernoulli(0.03)) loader.release_vram();
            if (rng.bernoulli(0.01)) loader.make_room();
            std::optional<ArrayBatch> batch;
            timed("waiting for a batch", [&] { batch = batches.next(); });
            if (!batch || batch->keys != steps[step])
                throw Error(fmt::format("step {} of epoch {} lacks the keys that are due", step, epoch));
            const std::vector<StridedArray> rows = reference_rows(drawn.plain, steps[step]);
            require_equal(*batch, loader.device(),
                          drawn.parts.transform ? drawn.parts.transform(rows, steps[step]) : rows);
            check_trace(batch->trace, loader.budgets());
            if (step + 1 == steps.size() && batches.next())
                throw Error(fmt::format("epoch {} has too many steps", epoch));
        }
    }

    void check_trace(const BatchTrace& trace, const PerTier<std::int64_t>& budgets) {
        if (!trace.violations.empty()) throw Error(trace.violations.front().sentence());
        for (const Tier tier : kKeepingTiers) {
            if (trace.used_bytes[tier] <= budgets[tier]) continue;
            throw Error(fmt::format("{} holds {} bytes, and its budget is {}", title_of(tier),
                                    trace.used_bytes[tier], budgets[tier]));
        }
        for (const PickTrace& pick : trace.picks) ++outcome_.served[pick.served];
    }

    template <class Operation>
    void timed(std::string_view name, Operation operation) {
        const Nanoseconds start = now();
        operation();
        if (const double ms = to_ms(now() - start); ms > outcome_.slowest_ms) {
            outcome_.slowest_ms = ms;
            outcome_.slowest_operation = fmt::format("{} in cycle {}", name, cycle_);
        }
    }

    void remove_cache() const noexcept {
        std::error_code ignored;
        remove_all(cache_folder_, ignored);
    }

    const StressRequest& request_;
    const RunControl& control_;
    const std::filesystem::path cache_folder_ =
        user_cache_folder() / fmt::format("stress-{}-{}", getpid(), now());
    const std::int64_t memory_at_start_ = process_memory();
    std::int64_t cycle_ = 0;
    StressOutcome outcome_;
};

void judge(StressOutcome& outcome, const StressRequest& request) {
    std::vector<std::string>& over = outcome.over_threshold;
    if (static_cast<double>(outcome.failures.size()) >
        request.failure_rate * static_cast<double>(outcome.cycles)) {
        over.push_back(fmt::format("{} of {} failed, more than the {}% allowed", outcome.failures.size(),
                                   format_counted(outcome.cycles, "cycle"), request.failure_rate * 100));
    }
    if (outcome.slowest_ms > request.slowest_ms) {
        over.push_back(fmt::format("{} took {} ms, more than the {} allowed", outcome.slowest_operation,
                                   format_figure(outcome.slowest_ms), request.slowest_ms));
    }
    if (outcome.memory_bytes > request.memory_bytes) {
        over.push_back(fmt::format("the process grew by {}, more than the {} allowed",
                                   format_bytes(outcome.memory_bytes), format_bytes(request.memory_bytes)));
    }
}

}  // namespace

StressOutcome stress(const StressRequest& request, const RunControl& control) {
    if (request.fewest_samples < 1 || request.fewest_samples > request.most_samples) {
        throw ConfigError(
            fmt::format("expected a range of sizes that starts at 1 or more and rises, found {} to {}",
                        request.fewest_samples, request.most_samples));
    }
    const std::vector<DeviceInfo> devices =
        request.device.empty() ? list_devices() : std::vector{find_device(request.device)};
    StressRun run(request, control);
    for (std::int64_t cycle = request.first_cycle;
         cycle < request.first_cycle + request.cycles && !control.stopped(); ++cycle)
        run.run_cycle(cycle, devices[cycle % devices.size()]);
    judge(run.outcome(), request);
    return run.outcome();
}

}  // namespace feedscope
