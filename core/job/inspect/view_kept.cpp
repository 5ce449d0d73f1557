#include "feedscope/inspect/view_kept.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/block/value_at.h"
#include "feedscope/chart/listing.h"

namespace feedscope {
namespace {

std::string name_of(const TensorBlock& field) {
    return field.metadata().name.value_or("data");
}

struct Row {
    ArrayType type;
    const std::byte* bytes = nullptr;

    Chain plain_chain() const { return chain_of({}, {{Field{"row", type}}}, 0); }

    std::optional<std::int64_t> first_non_finite() const {
        for (std::int64_t i = 0; is_floating(type.dtype) && i < type.shape.element_count(); ++i) {
            if (!std::isfinite(value_at<double>(type.dtype, bytes, i))) return i;
        }
        return std::nullopt;
    }
};

Row row_of(const TensorBlock& field, std::size_t row) {
    const std::vector<std::int64_t>& dims = field.shape().dims();
    const ArrayType type{field.dtype(), Shape(std::vector(dims.begin() + 1, dims.end()))};
    return {type, field.bytes().data() + static_cast<std::int64_t>(row) * type.bytes()};
}

}  // namespace

KeptView::KeptView(KeptBatch batch, const std::string& field, const std::vector<std::int64_t>& portrait_shape)
    : batch_(std::move(batch)), bad_fields_(batch_.rows.size()) {
    for (std::size_t index = 0; index < batch_.fields.size(); ++index) {
        const TensorBlock& each = batch_.fields[index];
        if (!has_rows(each)) continue;
        const bool fits = !portrait_shape.empty() && row_of(each, 0).type.shape.dims() == portrait_shape;
        if (fits || !portrayed_) portrayed_ = index;
        if (fits || name_of(each) == "padded") break;
    }
    int best = -1;
    for (std::size_t index = 0; index < batch_.fields.size(); ++index) {
        const TensorBlock& each = batch_.fields[index];
        if (!has_rows(each)) {
            if (Row{each.metadata().type, each.bytes().data()}.first_non_finite())
                bad_elsewhere_ = name_of(each);
            continue;
        }
        int claim = index == portrayed_ ? 1 : 0;
        for (std::size_t row = 0; row < bad_fields_.size(); ++row) {
            if (!row_of(each, row).first_non_finite()) continue;
            bad_fields_[row] += (bad_fields_[row].empty() ? "" : ", ") + name_of(each);
            claim = 2;
        }
        if (name_of(each) == field) claim = 3;
        if (claim > best) shown_ = index;
        best = std::max(best, claim);
    }
}

bool KeptView::has_rows(const TensorBlock& field) const {
    return !batch_.rows.empty() && batch_.is_in_order() && !field.shape().is_scalar() &&
           field.shape()[0] == std::ssize(batch_.rows);
}

std::vector<std::string> KeptView::fields() const {
    std::vector<std::string> names;
    for (const TensorBlock& field : batch_.fields) {
        if (has_rows(field)) names.push_back(name_of(field));
    }
    return names;
}

std::string KeptView::field() const {
    return shown_ ? name_of(batch_.fields[*shown_]) : "";
}

ViewNotice KeptView::notice() const {
    const bool is_spike = reason() == "spike";
    const bool is_replay = reason() == "replay";
    const std::string exact = is_spike    ? "Kept because the loss or gradient norm spiked"
                              : is_replay ? "Replayed, and it matched the checksum that the run recorded"
                                          : "The exact batch, as it was kept";
    if (const std::int64_t bad = std::ssize(bad_fields_) - std::ranges::count(bad_fields_, ""); bad > 0) {
        return {Ink::Violation, fmt::format("{}: NaN or Inf in {} of {}.", exact, bad,
                                            format_counted(std::ssize(bad_fields_), "row"))};
    }
    const auto is_odd = [](const KeptRow& row) { return row.oddness >= ViewTile::kOdd; };
    if (const std::int64_t odd = std::ranges::count_if(batch_.rows, is_odd); odd > 0 && rows() > 0) {
        return {Ink::Wait,
                fmt::format("{}: {} of {} {} far larger values than usual.", exact, odd,
                            format_counted(std::ssize(batch_.rows), "row"), odd == 1 ? "has" : "have")};
    }
    if (!batch_.is_in_order()) {
        return {bad_elsewhere_.empty() ? Ink::Transform : Ink::Violation,
                exact +
                    ". Its collate_fn has mixed or changed the samples, so which row is whose cannot be "
                    "told; export it to see them."};
    }
    if (!bad_elsewhere_.empty())
        return {Ink::Violation, fmt::format("{}: NaN or Inf in {}, which has no row for each sample.", exact,
                                            bad_elsewhere_)};
    if (is_spike) {
        const bool was_measured = std::ranges::any_of(batch_.rows, std::identity(), &KeptRow::oddness);
        return {Ink::Wait, exact + (was_measured ? ". No row stands out by the size of its values." : ".")};
    }
    if (is_replay) return {Ink::Transform, exact + "."};
    return {Ink::Transform, exact + ": all of its values are finite."};
}

ViewTile KeptView::tile(std::size_t row, const std::string& source_path) const {
    const KeptRow& kept = batch_.rows[row];
    ViewTile tile{
        .key = kept.key,
        .delivery =
            Delivery{
                kept.key, batch_.step, kept.row, {.sample = kept.key.sample, .miss = MissReason::TierOff}},
        .origin = short_origin(kept.origin, source_path),
        .bad_fields = bad_fields_[row],
        .kept_row = row,
        .oddness = kept.oddness};
    // A collated label is the first field with one whole number for each row.
    const auto label = std::ranges::find_if(batch_.fields, [&](const TensorBlock& field) {
        return has_rows(field) && field.shape().is_vector() && !is_floating(field.dtype());
    });
    if (label != batch_.fields.end() && name_of(*label) != field())
        tile.label = format_element(label->dtype(), label->bytes().data(), static_cast<std::int64_t>(row));
    return tile;
}

std::shared_ptr<const Sight> KeptView::sight(std::size_t row, int longest_side) const {
    const Row shown = row_of(batch_.fields[shown_.value_or(0)], row);
    return std::make_shared<Sight>(sight_of(shown.type, shown.bytes, shown.plain_chain(), longest_side));
}

RowLook KeptView::look(std::size_t row) const {
    const Row shown = row_of(batch_.fields[shown_.value_or(0)], row);
    std::int64_t non_finite = 0;
    return {
        .dtype = std::string(feedscope::name_of(shown.type.dtype)),
        .shape = shown.type.shape.dims(),
        .range = range_of(shown.type.dtype, shown.bytes, 0, shown.type.shape.element_count(), non_finite)};
}

std::optional<ProbePoint> KeptView::point_in(const ViewTile& tile, ProbePoint in_tile) const {
    if (tile.sight || !tile.look) return in_tile;
    const std::vector<std::int64_t>& own = tile.look->shape;
    const Shape padded = row_of(batch_.fields[shown_.value_or(0)], 0).type.shape;
    const std::size_t rank = own.size();
    const bool lies_alike =
        rank == padded.rank() && (rank == 2 || (rank == 3 && (own[0] == 1 || own[0] == 3)));
    if (!lies_alike || tile.look->is_wide() || !std::ranges::equal(own, padded.dims(), std::less_equal()) ||
        padded.element_count() == 0)
        return std::nullopt;
    const auto share = [&](std::size_t axis) {
        return static_cast<double>(own[axis]) / static_cast<double>(padded[axis]);
    };
    return ProbePoint{0, in_tile.x * share(rank - 1), in_tile.y * share(rank - 2)};
}

KeptView::ProbedRow KeptView::probed(std::size_t row) const {
    const Row shown = row_of(batch_.fields[shown_.value_or(0)], row);
    const PickKey& key = batch_.rows[row].key;
    ProbedRow probed{{{.title = key.to_string(),
                       .array = transform_array(shown.plain_chain(), key, {}, shown.type, shown.bytes)}}};
    if (const std::optional<std::int64_t> element = shown.first_non_finite()) {
        const ArrayGrid grid(shown.type.shape);
        const auto [y, x] = std::div(*element % grid.cells(), grid.width);
        probed.point = {0, (static_cast<double>(x) + 0.5) / static_cast<double>(grid.width),
                        (static_cast<double>(y) + 0.5) / static_cast<double>(grid.rows())};
    }
    return probed;
}

}  // namespace feedscope
