#pragma once
#include <span>

#include "feedscope/augment/chain.h"
#include "feedscope/chart/chart.h"

namespace feedscope {

// How one parameter of one transform was drawn, over many views.
struct DrawHistogram {
    std::size_t transform = 0;  // in the pipeline's list
    std::string op;
    Chart chart;                                  // titled by the parameter
    std::vector<std::vector<std::size_t>> views;  // by column
};

// Gathers whatever the transforms say that they drew, so it needs no word of a new transform.
class DrawTally {
public:
    // `input` is the stored field's type.
    void add(std::size_t view, const ArrayType& input, std::span<const DrawnTransform> transforms);

    // Without those that never vary, and those that are neither a number nor one of a few words, as a key
    // of noise is.
    std::vector<DrawHistogram> histograms() const;

private:
    struct Parameter {
        std::size_t transform = 0;
        std::string op;
        std::string name;
        std::vector<std::pair<std::size_t, std::string>> draws;  // with their views
    };

    std::vector<Parameter> parameters_;
};

}  // namespace feedscope
