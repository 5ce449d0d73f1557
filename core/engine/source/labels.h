#pragma once
#include <span>
#include <string_view>

#include "feedscope/source/classes.h"

namespace feedscope {

struct Labels {
    // One of these two has a value for each sample.
    std::vector<std::int64_t> classes;
    std::vector<float> measures;

    std::int64_t class_count = 0;
    std::vector<std::string> names;

    Field field() const { return {"label", {classes.empty() ? Dtype::Float32 : Dtype::Int64, {}}}; }
    // With its padding.
    void write(std::int64_t sample, std::byte* field) const noexcept;
};

// Labels as they are written, in a table's column or in JSON. Whole numbers are classes as they stand, other
// numbers are measures, and text is numbered.
class LabelCells {
public:
    explicit LabelCells(std::span<const std::string_view> cells);

    // What it would give without a training split.
    Training as_training() const;
    bool is_missing(std::int64_t sample, const std::vector<std::string>& listed) const;

    // `what` is for messages: column 3 ("kind"). A missing label gives 0.
    Labels numbered(Reading& reading, const std::optional<Training>& of_its_kind,
                    const std::string& what) const;

private:
    bool says_nothing(const std::string& label, const std::vector<std::string>& listed) const;
    std::vector<std::string> present(const std::vector<std::string>& listed) const;
    void refuse_doubts(const Reading& reading, const std::vector<std::string>& names,
                       const std::string& what) const;

    std::vector<std::string> distinct_;
    std::vector<std::uint32_t> places_;  // of each sample's, in distinct_
    bool has_text_ = false;
};

}  // namespace feedscope
