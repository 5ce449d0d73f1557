#pragma once
#include "feedscope/setup/check_pictures.h"

namespace feedscope {

// Finds the sketches within kSketchTolerance of one, without looking at the others: a k-d tree.
// Immutable once built, so any thread may ask.
class SketchIndex {
public:
    struct Entry {
        Sketch sketch{};
        std::int64_t sample = 0;
    };
    struct Found {
        std::vector<std::int64_t> samples;  // the nearest few, in that order
        bool has_more = false;              // there are others, or the search gave up among lookalikes
    };

    explicit SketchIndex(std::vector<Entry> entries);

    // Among the samples below `end`. Its work is bounded, however many there are.
    Found near(const Sketch& sketch, std::int64_t end) const;

private:
    // It halves a range of the entries. Node n's halves are nodes 2n and 2n + 1.
    struct Cut {
        std::uint8_t cell = 0;
        std::uint8_t level = 0;  // none is above it in the first half, or below it in the second
    };
    struct Search;

    void divide(std::span<Entry> entries, std::size_t node);
    void visit(std::span<const Entry> entries, std::size_t node, Search& search) const;

    std::vector<Entry> entries_;
    std::vector<Cut> cuts_;
};

}  // namespace feedscope
