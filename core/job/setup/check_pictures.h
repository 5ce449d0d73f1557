#pragma once
#include <array>

#include "feedscope/source/sample_reader.h"

// What makes two pictures nearly equal. docs/commands.md states these limits.
namespace feedscope {

// A picture's brightness in 8×8 cells.
using Sketch = std::array<std::uint8_t, 64>;
// No cell differs by more between the sketches of nearly equal pictures.
inline constexpr int kSketchTolerance = 6;

// Whether the main field is H×W, 1×H×W or 3×H×W, of uint8 or uint16.
bool holds_pictures(const SampleLayout& layout);

// The main field of one such sample. It borrows the sample's bytes.
class StoredPicture {
public:
    StoredPicture(const SampleLayout& layout, const std::byte* sample, Extent extent);

    Extent size() const { return size_; }
    // Within each channel.
    bool varies_by_at_most(int levels) const;
    // Not if it is too small to be told from others. The next two need that.
    bool can_be_sketched() const;
    Sketch sketch(ResampleScratch& scratch) const;
    bool nearly_equals(const StoredPicture& other, ResampleScratch& scratch) const;

private:
    // Three planes, even of a grey picture.
    std::vector<std::uint8_t> shrunk(Extent to, ResampleScratch& scratch) const;

    const std::byte* elements_;
    Dtype dtype_;
    int channels_;
    Extent size_;
};

}  // namespace feedscope
