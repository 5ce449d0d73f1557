#include "feedscope/skeleton/skeleton.h"

#include <ATen/ops/empty.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "feedscope/elementwise/expression.h"
#include "feedscope/elementwise/plan.h"
#include "feedscope/skeleton/passes.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

using skeleton::NodePointer;
using skeleton::PlannedPass;

bool has_type(const at::Tensor& tensor, const ArrayType& type) {
    return tensor.defined() && tensor.layout() == at::kStrided &&
           tensor.scalar_type() == scalar_type(type.dtype) &&
           tensor.sizes() == at::IntArrayRef(type.shape.dims());
}

// Of any tensor, even one whose dtype we do not have.
std::string layout_of(const at::Tensor& tensor) {
    if (!tensor.defined()) return "an undefined tensor";
    if (tensor.layout() != at::kStrided) return "a sparse tensor";
    try {
        return type_of(tensor).to_string();
    } catch (const ConfigError&) {
        return fmt::format("{} {}", Shape(tensor.sizes().vec()).to_string(),
                           c10::toString(tensor.scalar_type()));
    }
}

// Data that is on a GPU stays there, and the rest comes to it.
const at::Tensor& deciding_tensor(std::span<const at::Tensor> leaves) {
    const auto found =
        std::find_if(leaves.begin(), leaves.end(), [](const at::Tensor& leaf) { return !leaf.is_cpu(); });
    return found == leaves.end() ? leaves.front() : *found;
}

std::size_t count_slots(const skeleton::Flattened& flat) {
    return std::count_if(flat.leaves.begin(), flat.leaves.end(),
                         [](const NodePointer& leaf) { return leaf->is_slot(); });
}

// For each declared slot, its number among the leaves.
std::vector<std::size_t> find_slots(const skeleton::Flattened& flat, const std::vector<Slot>& declared) {
    if (count_slots(flat) != declared.size())
        throw IncorrectSlotAmount(count_slots(flat), declared.size(), "into_skeleton");
    std::unordered_map<const skeleton::Node*, std::size_t> unclaimed;
    for (std::size_t leaf = 0; leaf < flat.leaves.size(); ++leaf) {
        if (flat.leaves[leaf]->is_slot()) unclaimed[flat.leaves[leaf].get()] = leaf;
    }
    std::vector<std::size_t> leaves;
    for (const Slot& slot : declared) {
        const auto claimed = unclaimed.extract(slot.node().get());
        if (claimed.empty()) {
            const bool is_repeat = std::count(flat.leaves.begin(), flat.leaves.end(), slot.node()) > 0;
            throw NotSameSlot(fmt::format(
                "into_skeleton, slot {}: expected one of the expression's slots, found a slot of {} that {}",
                leaves.size(), slot.type().to_string(),
                is_repeat ? "is already declared" : "it does not use; a clone is a distinct slot"));
        }
        leaves.push_back(claimed.mapped());
    }
    return leaves;
}

}  // namespace

struct Skeleton::Compiled {
    Compiled(skeleton::Flattened expression, const std::vector<Slot>& declared)
        : flat(std::move(expression)), slot_leaves(find_slots(flat, declared)), plan(make_plan(flat.graph)) {}

    const ArrayType& slot_type(std::size_t slot) const { return flat.leaves[slot_leaves[slot]]->type; }

    void check(const std::vector<at::Tensor>& inputs, std::string_view where) const {
        if (inputs.size() != slot_leaves.size())
            throw IncorrectSlotAmount(slot_leaves.size(), inputs.size(), where);
        for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
            if (!has_type(inputs[slot], slot_type(slot)))
                throw NotSameLayoutAtSlot(slot, slot_type(slot).to_string(), layout_of(inputs[slot]));
        }
    }

    // The tensor of each leaf, where it lies.
    std::vector<at::Tensor> bind(const std::vector<at::Tensor>& inputs) const {
        check(inputs, "run");
        std::vector<at::Tensor> leaves;
        leaves.reserve(plan.leaves + plan.buffers);
        for (const NodePointer& leaf : flat.leaves) {
            const at::Tensor tensor =
                leaf->is_slot() ? at::Tensor() : std::any_cast<at::Tensor>(leaf->tensor);
            if (!leaf->is_slot() && !has_type(tensor, leaf->type)) {
                throw LayoutError(fmt::format("run: expected a tensor of the expression to stay {}, found {}",
                                              leaf->type.to_string(), layout_of(tensor)));
            }
            leaves.push_back(tensor);
        }
        for (std::size_t slot = 0; slot < inputs.size(); ++slot) leaves[slot_leaves[slot]] = inputs[slot];

        const at::Device device = deciding_tensor(leaves).device();
        for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
            const at::Tensor& input = inputs[slot];
            if (input.device() != device && !(input.is_cpu() && input.dim() == 0))
                throw NotSameLayoutAtSlot(slot, "a tensor on " + device.str(),
                                          "one on " + input.device().str());
        }
        return leaves;
    }

    const skeleton::Flattened flat;
    const std::vector<std::size_t> slot_leaves;
    const skeleton::Plan plan;
};

Skeleton Promise::into_skeleton(const std::vector<Slot>& declared) const {
    return Skeleton(std::make_shared<const Skeleton::Compiled>(flatten(node_), declared));
}

at::Tensor Promise::materialize() const {
    skeleton::Flattened flat = flatten(node_);
    if (const std::size_t count = count_slots(flat); count > 0)
        throw IncorrectSlotAmount(0, count,
                                  "materialize, which has no tensors for slots (use into_skeleton)");
    return Skeleton(std::make_shared<const Skeleton::Compiled>(std::move(flat), std::vector<Slot>())).run({});
}

at::Tensor Skeleton::run(const std::vector<at::Tensor>& inputs) const {
    const c10::NoGradGuard no_grad;
    const skeleton::Plan& plan = compiled_->plan;
    std::vector<at::Tensor> values = compiled_->bind(inputs);
    const at::Device device = deciding_tensor(values).device();
    for (at::Tensor& leaf : values) {
        if (leaf.device() != device) leaf = leaf.to(device);
        if (leaf.is_neg()) leaf = leaf.resolve_neg();
    }
    values.resize(plan.leaves + plan.buffers);

    std::vector<at::Tensor> operands;
    for (const PlannedPass& pass : plan.passes) {
        at::Tensor& output = values[pass.output];
        if (!output.defined())
            output = at::empty(pass.type.shape.dims(),
                               at::TensorOptions(device).dtype(scalar_type(pass.type.dtype)));
        for (const std::int32_t input : pass.inputs) operands.push_back(values[input]);
        run_pass(pass, operands, output);
        operands.clear();
        for (const std::int32_t buffer : pass.released) values[buffer].reset();
    }
    return values[plan.passes.back().output];
}

Promise Skeleton::compose(const std::vector<Promise>& inputs) const {
    const std::vector<std::size_t>& slot_leaves = compiled_->slot_leaves;
    if (inputs.size() != slot_leaves.size())
        throw IncorrectSlotAmount(slot_leaves.size(), inputs.size(), "compose");
    std::vector<NodePointer> leaves = compiled_->flat.leaves;
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
        const ArrayType& expected = compiled_->slot_type(slot);
        if (inputs[slot].type() != expected)
            throw NotSameLayoutAtSlot(slot, expected.to_string(), inputs[slot].type().to_string());
        leaves[slot_leaves[slot]] = inputs[slot].node();
    }
    return Promise(rebuild(compiled_->flat.graph, leaves));
}

Promise Skeleton::compose(const std::vector<at::Tensor>& inputs) const {
    compiled_->check(inputs, "compose");
    return compose(std::vector<Promise>(inputs.begin(), inputs.end()));
}

Skeleton::Choice Skeleton::choice_for(const std::vector<at::Tensor>& inputs) const {
    std::int64_t elements = 0;
    for (const PlannedPass& pass : compiled_->plan.passes)
        elements = std::max(elements, pass.type.shape.element_count());
    const Backend backend = backend_for(deciding_tensor(compiled_->bind(inputs)), elements);
    return {backend, skeleton::threads_for(backend, elements)};
}

Skeleton::Counts Skeleton::counts() const noexcept {
    const skeleton::Plan& plan = compiled_->plan;
    Counts counts{.passes = std::ssize(plan.passes), .buffers = plan.buffers};
    for (const PlannedPass& pass : plan.passes) {
        counts.operations += pass.operation.is_elementwise() ? std::ssize(pass.program.code) : 1;
        counts.registers = std::max<std::int64_t>(counts.registers, pass.program.registers);
    }
    return counts;
}

const Program& Skeleton::program() const {
    const skeleton::Plan& plan = compiled_->plan;
    if (plan.passes.size() != 1 || plan.leaves != 1 || compiled_->slot_leaves.size() != 1 ||
        !plan.passes.front().operation.is_elementwise()) {
        throw LayoutError(
            fmt::format("program: expected one elementwise pass over one slot, found {} over {}",
                        plan.passes.size(), plan.leaves));
    }
    return plan.passes.front().program;
}

}  // namespace feedscope
