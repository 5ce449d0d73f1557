#include "feedscope/prefetch/keep_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/thread_time.h"
#include "feedscope/residency/keep_rule.h"

namespace feedscope {
namespace {

constexpr std::int64_t kSamplesTimed = 5;

// The median over those samples that can be read; 0 if none can.
template <class Measure>
Nanoseconds typical_time(std::span<const std::int64_t> samples, Measure measure) {
    std::vector<Nanoseconds> times;
    for (const std::int64_t sample : samples) {
        try {
            times.push_back(measure(sample));
        } catch (const DataError&) {
            continue;  // it is reported when its turn comes
        }
    }
    std::ranges::sort(times);
    return times.empty() ? 0 : times[times.size() / 2];
}

Nanoseconds time_asleep() {
    return now() - thread_cpu_time() - thread_queued_time();
}

}  // namespace

KeepChoice choose_keep(const Pipeline& settings, const Recipe& recipe, const StoredSamples* stored,
                       DataSize& size, const PerTier<std::int64_t>& budgets) {
    const Keep asked = settings.tiers.keep;
    if (stored == nullptr || !recipe.layout().varies_in_size())
        return {false, asked == Keep::Encoded
                           ? "only pictures that Feedscope reads itself can be kept encoded"
                           : ""};
    const bool is_resident = settings.loader.mode == LoaderMode::Resident;
    if (asked == Keep::Encoded && is_resident)
        throw ConfigError(R"(loader.mode is "resident", which keeps pixels, but tiers.keep is "encoded")");
    if (budgets[Tier::Ram] + budgets[Tier::Disk] == 0) return {};
    if (asked != Keep::Auto) return {asked == Keep::Encoded, "tiers.keep asks for it"};
    if (is_resident) return {false, "loader.mode asks for resident data"};

    const std::int64_t count = recipe.reader().likely_size();
    KeepFacts facts{count, static_cast<double>(size.decoded_bytes()), 0, budgets};
    const std::string pixels =
        fmt::format("the pixels (estimated at {})", format_bytes(size.decoded_bytes() * count));
    if (facts.pixels_fit()) return {false, pixels + " fit in memory"};

    KeepChoice choice;
    const std::vector<std::int64_t> samples = size.first_picks(kSamplesTimed);
    SampleBuffer buffer;
    if (stored->is_remote()) {
        const Traffic& traffic = choice.traffic = recipe.reader().store()->take_traffic();
        facts.fetch = (traffic.awaiting + traffic.receiving) / std::max<std::int64_t>(traffic.requests, 1);
    } else {
        facts.fetch = typical_time(samples, [&](std::int64_t sample) {
            const Nanoseconds before = time_asleep();
            stored->fetch(sample, buffer.encoded);
            return time_asleep() - before;
        });
        if (facts.fetch < KeepFacts::kSlowLocalFetch)
            return {false, pixels + " do not fit in memory, but the files are quick to read"};
    }
    facts.stored_bytes = static_cast<double>(size.stored_bytes());
    facts.decode = typical_time(samples, [&](std::int64_t sample) {
        const Nanoseconds before = thread_cpu_time();
        recipe.reader().read(sample, buffer);
        return thread_cpu_time() - before;
    });
    choice.is_encoded = facts.choice() == Keep::Encoded;
    choice.reason = fmt::format(
        "{} do not fit in memory, and the files take about {}; a fetch takes {:.1f} ms, and decoding {:.1f} "
        "ms",
        pixels, format_bytes(size.stored_bytes() * count), to_ms(facts.fetch), to_ms(facts.decode));
    return choice;
}

}  // namespace feedscope
