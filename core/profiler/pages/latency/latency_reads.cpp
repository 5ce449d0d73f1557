#include "feedscope/pages/latency/latency_reads.h"

#include <algorithm>

#include "feedscope/base/statistics.h"

namespace feedscope {
namespace {

// Times below 1,000 µs have a bin each, and every later decade has 900.
std::size_t bin_of(std::uint32_t time_us) {
    std::size_t decades = 0;
    std::uint64_t unit = 1;
    for (; time_us >= 1000 * unit; unit *= 10) ++decades;
    return decades * 900 + (time_us + unit / 2) / unit;
}

}  // namespace

LatencyFigures LatencyFigures::of(std::span<double> values_ms) {
    if (values_ms.empty()) return {};
    return {std::ssize(values_ms), percentile(values_ms, 50), percentile(values_ms, 90),
            percentile(values_ms, 99), *std::max_element(values_ms.begin(), values_ms.end())};
}

void ReadTimes::add(std::uint32_t time_us, const TimedRead& read) {
    const std::size_t index = bin_of(time_us);
    if (index >= bins_.size()) bins_.resize(index + 1);
    Bin& bin = bins_[index];
    ++count_;
    if (bin.count++ > 0 && time_us <= bin.slowest_us) return;
    bin.slowest_us = time_us;
    bin.slowest = read;
}

LatencyFigures ReadTimes::figures() const {
    if (count_ == 0) return {};
    auto bin = bins_.begin();
    std::int64_t below = 0;
    const auto reach = [&](int percent) {
        while (below + bin->count < divide_up(count_ * percent, 100)) below += bin++->count;
        return bin->slowest_us / 1000.0;
    };
    return {count_, reach(50), reach(90), reach(99), reach(100)};
}

void SourceReads::add(std::int64_t step, std::int64_t epoch, const std::vector<PickTrace>& picks) {
    if (epoch != epoch_) begin_epoch(epoch);
    for (const PickTrace& pick : picks) {
        if (pick.served != Tier::Source) continue;
        const TimedRead read{pick, step, epoch};
        for (auto* times : {&all_, &in_epoch_}) {
            (*times)[index_of(Stage::Read)].add(pick.read_us, read);
            (*times)[index_of(Stage::Decode)].add(pick.decode_us, read);
        }
        if (slowest_.size() < kSlowest || pick.source_us() > slowest_.back().pick.source_us()) rank(read);
    }
}

LatencyFigures SourceReads::figures(Stage stage, std::int64_t epoch) const {
    if (epoch == epoch_) return in_epoch_[index_of(stage)].figures();
    const auto found = earlier_epochs_.find(epoch);
    return found == earlier_epochs_.end() ? LatencyFigures() : found->second[index_of(stage)];
}

void SourceReads::begin_epoch(std::int64_t epoch) {
    earlier_epochs_[epoch_] = {in_epoch_[0].figures(), in_epoch_[1].figures()};
    in_epoch_ = {};
    epoch_ = epoch;
}

void SourceReads::rank(const TimedRead& read) {
    const auto is_as_slow = [&](const TimedRead& other) {
        return other.pick.source_us() >= read.pick.source_us();
    };
    const auto same = std::find_if(slowest_.begin(), slowest_.end(), [&](const TimedRead& other) {
        return other.pick.sample == read.pick.sample;
    });
    if (same != slowest_.end()) {
        if (is_as_slow(*same)) return;
        slowest_.erase(same);
    }
    slowest_.insert(std::partition_point(slowest_.begin(), slowest_.end(), is_as_slow), read);
    if (slowest_.size() > kSlowest) slowest_.pop_back();
}

}  // namespace feedscope
