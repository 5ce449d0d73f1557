#pragma once
#include <memory>
#include <string>
#include <vector>

#include "feedscope/inspect/view_tiles.h"
#include "feedscope/trace/loop_records.h"

namespace feedscope {

// One field of a batch that was stored whole, as rows to look at. Immutable, so any thread may call it.
class KeptView {
public:
    // Without a field of that name, it shows the first that holds NaN or Inf, or else the one that the
    // rows' portraits are of: the first whose rows have their shape, or else the first.
    KeptView(KeptBatch batch, const std::string& field, const std::vector<std::int64_t>& portrait_shape = {});

    const KeptBatch& batch() const { return batch_; }
    // Those that have a row for each sample; the others can only be exported.
    std::vector<std::string> fields() const;
    std::string field() const;
    // None if there are no such fields.
    std::size_t rows() const { return shown_ ? batch_.rows.size() : 0; }
    bool shows_portrayed_field() const { return shown_ == portrayed_; }
    // As in KeptRow.
    std::string reason() const { return batch_.rows.empty() ? "" : batch_.rows.front().reason; }
    ViewNotice notice() const;

    // Without its sight, which takes longer.
    ViewTile tile(std::size_t row, const std::string& source_path) const;
    std::shared_ptr<const Sight> sight(std::size_t row, int longest_side) const;
    // Its type and range.
    RowLook look(std::size_t row) const;
    // The row's own place for one in its tile, which may show a portrait without the row's padding. Empty
    // where the two do not lie alike.
    std::optional<ProbePoint> point_in(const ViewTile& tile, ProbePoint in_tile) const;

    // A row for the probe, as its only step; the point is on its first NaN or Inf, or else in its middle.
    struct ProbedRow {
        std::vector<TransformView> views;
        ProbePoint point;
    };
    ProbedRow probed(std::size_t row) const;

private:
    bool has_rows(const TensorBlock& field) const;

    KeptBatch batch_;
    std::optional<std::size_t> shown_;
    std::optional<std::size_t> portrayed_;
    std::vector<std::string> bad_fields_;  // of each row
    std::string bad_elsewhere_;            // a field without rows
};

}  // namespace feedscope
