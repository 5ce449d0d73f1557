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

KeptView::KeptView(KeptBatch batch, const std::string& field)
    : batch_(std::move(batch)), bad_fields_(batch_.rows.size()) {
    int best = 0;
    for (std::size_t index = 0; index < batch_.fields.size(); ++index) {
        const TensorBlock& each = batch_.fields[index];
        if (!has_rows(each)) {
            if (Row{each.metadata().type, each.bytes().data()}.first_non_finite())
                bad_elsewhere_ = name_of(each);
            continue;
        }
        int claim = 1;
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
    const std::string exact = "The exact batch, as it was kept";
    if (const std::int64_t bad = std::ssize(bad_fields_) - std::ranges::count(bad_fields_, ""); bad > 0) {
        return {Ink::Violation, fmt::format("{}: NaN or Inf in {} of {}.", exact, bad,
                                            format_counted(std::ssize(bad_fields_), "row"))};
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
        .bad_fields = bad_fields_[row]};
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
