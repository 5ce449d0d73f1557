#include "feedscope/setup/check_index.h"

#include <algorithm>
#include <cstdlib>

namespace feedscope {
namespace {

constexpr std::size_t kLeafSize = 16;
constexpr int kMostLeaves = 512;
// Each costs a read of its picture.
constexpr std::size_t kMostLookalikes = 4;

// By their variance among a few hundred of the entries.
std::uint8_t most_varied_cell(std::span<const SketchIndex::Entry> entries) {
    std::array<std::int64_t, Sketch().size()> sums{};
    auto squares = sums;
    std::int64_t count = 0;
    for (std::size_t i = 0; i < entries.size(); i += entries.size() / 256 + 1, ++count) {
        for (std::size_t cell = 0; cell < sums.size(); ++cell) {
            const std::int64_t level = entries[i].sketch[cell];
            sums[cell] += level;
            squares[cell] += level * level;
        }
    }
    for (std::size_t cell = 0; cell < sums.size(); ++cell)
        squares[cell] = count * squares[cell] - sums[cell] * sums[cell];
    return std::ranges::max_element(squares) - squares.begin();
}

}  // namespace

struct SketchIndex::Search {
    const Sketch& sketch;
    std::int64_t end = 0;
    int leaves_left = kMostLeaves;
    std::vector<std::pair<int, std::int64_t>> matches;  // distance and sample
};

SketchIndex::SketchIndex(std::vector<Entry> entries) : entries_(std::move(entries)) {
    divide(entries_, 1);
}

void SketchIndex::divide(std::span<Entry> entries, std::size_t node) {
    if (entries.size() <= kLeafSize) return;
    const std::uint8_t cell = most_varied_cell(entries);
    const auto middle = entries.begin() + std::ssize(entries) / 2;
    std::ranges::nth_element(entries, middle, {}, [cell](const Entry& entry) { return entry.sketch[cell]; });
    cuts_.resize(std::max(cuts_.size(), node + 1));
    cuts_[node] = {cell, middle->sketch[cell]};
    divide({entries.begin(), middle}, 2 * node);
    divide({middle, entries.end()}, 2 * node + 1);
}

void SketchIndex::visit(std::span<const Entry> entries, std::size_t node, Search& search) const {
    if (search.leaves_left == 0) return;
    if (entries.size() > kLeafSize) {
        const int above = search.sketch[cuts_[node].cell] - cuts_[node].level;
        const std::array halves{entries.first(entries.size() / 2), entries.subspan(entries.size() / 2)};
        const std::size_t nearer = above < 0 ? 0 : 1;
        visit(halves[nearer], 2 * node + nearer, search);
        if (std::abs(above) <= kSketchTolerance) visit(halves[1 - nearer], 2 * node + 1 - nearer, search);
        return;
    }
    --search.leaves_left;
    for (const Entry& entry : entries) {
        if (entry.sample >= search.end) continue;
        int largest = 0;
        int distance = 0;
        for (std::size_t cell = 0; cell < entry.sketch.size(); ++cell) {
            const int difference = std::abs(entry.sketch[cell] - search.sketch[cell]);
            largest = std::max(largest, difference);
            distance += difference;
        }
        if (largest <= kSketchTolerance) search.matches.emplace_back(distance, entry.sample);
    }
}

SketchIndex::Found SketchIndex::near(const Sketch& sketch, std::int64_t end) const {
    Search search{sketch, end};
    visit(entries_, 1, search);
    const std::span nearest =
        std::span(search.matches).first(std::min(search.matches.size(), kMostLookalikes));
    std::partial_sort(search.matches.begin(), search.matches.begin() + std::ssize(nearest),
                      search.matches.end());
    Found found{.has_more = search.leaves_left == 0 || nearest.size() < search.matches.size()};
    for (const auto& [distance, sample] : nearest) found.samples.push_back(sample);
    return found;
}

}  // namespace feedscope
