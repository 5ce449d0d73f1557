#include "feedscope/run/step_guards.h"

#include <fmt/format.h>

#include <cmath>

#include "feedscope/block/value_at.h"
#include "feedscope/device/array_copies.h"
#include "feedscope/guard/finite_guard.h"
#include "feedscope/guard/label_guard.h"
#include "feedscope/run/view_records.h"

namespace feedscope {
namespace {

// Past this a run's violations are still all recorded, but without their rows. No one row may be larger.
constexpr std::int64_t kMostEvidenceBytes = 64 * kMiB;

// Names the sample that brought the violation's element into a mixed row, or both if that cannot be told.
// `rows` is the field, on the host.
void trace_through_mix(Violation& violation, std::int64_t row, const StridedArray& rows,
                       std::span<const PickKey> keys, const ArrayLoader& loader) {
    const Recipe& recipe = loader.recipe();
    const std::optional<std::size_t> field = recipe.layout().find(violation.field);
    if (!recipe.mix() || !field || !recipe.mix()->changes(*field)) return;
    const MixDraw draw = recipe.mix()->draw(keys);
    const std::int64_t partner = draw.partner_of(row);
    if (partner == row) return;

    bool may_be_own = true;
    bool may_be_partners = true;
    if (!loader.has_transform() && draw.box && field == recipe.mix()->field()) {
        may_be_partners = draw.is_pasted(rows.row(row).type.shape, *violation.element);
        may_be_own = !may_be_partners;
    } else if (!loader.has_transform()) {
        // A sample's NaN spoils both of the rows that it is blended into.
        const auto is_spoiled = [&](std::int64_t other) {
            return !std::isfinite(
                value_at<double>(rows.type.dtype, rows.row(other).memory.get(), *violation.element));
        };
        may_be_partners = is_spoiled(partner);
        may_be_own = !may_be_partners || is_spoiled(draw.is_opposite ? partner : (row + 1) % draw.rows);
    }
    if (!may_be_partners) return;
    std::string origin = recipe.reader().origin(keys[partner].sample);
    if (may_be_own) {
        violation.message += fmt::format(", from {} or, as the two are mixed", origin);
    } else {
        violation.message += ", mixed into the row of " + std::exchange(violation.origin, std::move(origin));
        violation.key = keys[partner];
    }
}

}  // namespace

StepGuards::StepGuards(const GuardSettings& settings, const ArrayLoader& loader, const LoopModel* model)
    : settings_(settings),
      loader_(loader),
      label_classes_(model != nullptr ? model->classes("label") : 0),
      mask_classes_(model != nullptr ? model->classes("mask") : 0) {}

StepGuards::Check StepGuards::begin_check(const ArrayBatch& batch) {
    Check check;
    Device& device = loader_.device();
    for (std::size_t field = 0; field < batch.fields.size() && !batch.keys.empty(); ++field) {
        const StridedArray& rows = batch.fields[field];
        const std::string& name = batch.names[field];
        if (!rows.is_readable) {
            if (!unreadable_fields_.insert(name).second) continue;
            check.found.warnings.push_back(
                fmt::format("no guard checks the field {}, because the transform gives it a dtype or layout "
                            "that Feedscope cannot read",
                            name));
            continue;
        }
        if (is_floating(rows.type.dtype)) {
            if (!settings_.finite || (!loader_.has_transform() &&
                                      loader_.recipe().outputs()[field].chain.always_finite(rows.type.dtype)))
                continue;
            check.fields.emplace_back(field, Screening(rows, device));
            check.found.checks[Guard::Finite] = 1;
            if (std::exchange(has_named_backend_, true)) continue;
            check.found.decisions.push_back(
                {"scan", std::string(name_of(rows.card ? Backend::Gpu : Backend::Simd)),
                 fmt::format("the finite guard scans {} of {} in each batch, on {}",
                             format_counted(rows.type.shape.element_count(), "element"), name,
                             device.info().name)});
        } else if (settings_.labels && (name == "label" || name == "mask") && rows.type.bytes() > 0) {
            check.fields.emplace_back(field, Screening(rows, device, classes_of(name), name == "mask"));
            check.found.checks[Guard::Labels] = 1;
        }
    }
    // The model may change its batch, or fail on it.
    if (std::ranges::none_of(batch.fields, [](const StridedArray& rows) { return rows.card.has_value(); }))
        judge_rows(batch, check);
    return check;
}

void StepGuards::judge_rows(const ArrayBatch& batch, Check& check) const {
    for (const auto& screened : std::exchange(check.fields, {})) {
        if (!screened.second.is_suspect()) continue;
        const std::string& name = batch.names[screened.first];
        const StridedArray rows = read_on_host(batch.fields[screened.first], loader_.device());
        const auto report = [&](const char* guard, std::int64_t row, std::optional<std::int64_t> element,
                                std::string message) {
            const PickKey& key = batch.keys[row];
            Violation violation{.guard = guard,
                                .context = "batch",
                                .message = std::move(message),
                                .key = key,
                                .origin = loader_.recipe().reader().origin(key.sample),
                                .field = name,
                                .element = element};
            if (keeps_evidence()) violation.evidence = to_block(rows.row(row)).with_name(name);
            check.found.violations.push_back(std::move(violation));
        };
        if (is_floating(rows.type.dtype)) {
            for (const NonFinite& found : find_non_finite(rows)) {
                report("finite", found.row, found.element, found.describe(name));
                trace_through_mix(check.found.violations.back(), found.row, rows, batch.keys, loader_);
            }
        } else {
            for (const BadLabel& found : find_bad_labels(rows, name, classes_of(name), name == "mask"))
                report("labels", found.row, found.element, found.message);
        }
    }
}

Findings StepGuards::judge(const ArrayBatch& batch, Check& check, const ModelStep* model) {
    judge_rows(batch, check);
    if (model != nullptr && settings_.finite) judge_model(batch, *model, check.found);
    return std::move(check.found);
}

void StepGuards::judge_model(const ArrayBatch& batch, const ModelStep& model, Findings& found) {
    std::vector<Violation>& violations = found.violations;
    const auto is_explained = [&] { return weights_are_bad_ || !violations.empty(); };
    if (const std::optional<double> loss = model.loss(); loss && !std::isfinite(*loss) && !is_explained()) {
        const std::size_t field = loader_.recipe().main_field();
        violations.push_back(
            {.guard = "finite",
             .context = "loss",
             .message = fmt::format("The loss is {}, though the batch is finite", format_figure(*loss))});
        if (keeps_evidence() && batch.fields[field].is_readable)
            violations.back().evidence =
                to_block(read_on_host(batch.fields[field], loader_.device())).with_name(batch.names[field]);
    }
    if (!model.has_screened_parameters()) return;
    found.checks[Guard::Finite] = 1;
    if (!is_explained()) {
        if (auto violation = model.first_bad_gradient()) violations.push_back(std::move(*violation));
    }
    // Bad weights stay bad, so they are reported at the step that spoils them, whatever the cause.
    if (weights_are_bad_) {
        weights_are_bad_ = model.has_suspect_weight();
    } else if (auto violation = model.first_bad_weight()) {
        weights_are_bad_ = true;
        violations.push_back(std::move(*violation));
    }
}

bool StepGuards::keeps_evidence() const noexcept {
    return evidence_bytes_ < kMostEvidenceBytes;
}

void StepGuards::illustrate(Violation& violation) {
    if (!keeps_evidence() ||
        (violation.evidence && std::ssize(violation.evidence->bytes()) > kMostEvidenceBytes))
        violation.evidence.reset();
    if (!violation.evidence) return;
    add_thumbnail(violation, *violation.evidence, loader_);
    evidence_bytes_ += std::ssize(violation.evidence->bytes()) + std::ssize(violation.thumbnail);
}

}  // namespace feedscope
