#include "feedscope/pick/listed_sampler.h"

#include <algorithm>
#include <stdexcept>

namespace feedscope {

ListedSampler::ListedSampler(std::int64_t count, std::int64_t rank, std::int64_t world_size)
    : rank_(rank), world_size_(world_size), samples_(count), earlier_uses_(count) {}

void ListedSampler::set(std::span<const std::int64_t> samples, std::optional<std::uint64_t> seed) {
    if (samples.size() != samples_.size()) throw std::invalid_argument("the list has another length");
    seed_ = seed;
    std::vector<std::int64_t> uses(samples.empty() ? 0 : std::ranges::max(samples) + 1);
    for (std::size_t place = 0; place < samples.size(); ++place) {
        earlier_uses_[place] = uses.at(samples[place])++;
        samples_[place] = samples[place];
    }
}

std::int64_t ListedSampler::pick_at(std::uint64_t /*epoch*/, std::int64_t position) const {
    if (position < 0) throw std::out_of_range("a position is negative");
    return samples_.at(position / world_size_);
}

std::int64_t ListedSampler::repeat_at(std::int64_t position) const {
    return earlier_uses_.at(position / world_size_) * world_size_ + rank_;
}

}  // namespace feedscope
