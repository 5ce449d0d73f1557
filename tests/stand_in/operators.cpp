// Replaces torch's CUDA operators with its CPU ones, which can reach a simulated card's memory. So models
// train and guards scan, and each use of a batch is held to its stream's events.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/copy_native.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <algorithm>
#include <set>

#include "stand_in/exports.h"

namespace stand_in {
namespace {

bool is_written(const c10::Argument& argument) {
    return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

// Of a tensor, or of each in a list; any other value stays as it is.
c10::IValue with_tensors(const c10::IValue& value,
                         const std::function<at::Tensor(const at::Tensor&)>& change) {
    if (value.isTensor()) return value.toTensor().defined() ? change(value.toTensor()) : value;
    if (!value.isList()) return value;
    c10::impl::GenericList changed(value.toList().elementType());
    for (const c10::IValue& each : value.toListRef()) changed.push_back(with_tensors(each, change));
    return changed;
}

class HostCall {
public:
    HostCall(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> given)
        : op_(op), given_(given.vec()), card_(card_of(given)) {
        C10_CUDA_CHECK(static_cast<cudaError_t>(standin_begin_operator(stream_)));
    }

    torch::jit::Stack run() const {
        const std::vector<c10::Argument>& arguments = op_.schema().arguments();
        torch::jit::Stack on_host;
        for (std::size_t i = 0; i < arguments.size(); ++i)
            on_host.push_back(for_host(given_[i], arguments[i]));
        torch::jit::Stack results = run_or_assert(on_host);
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (!arguments[i].is_out() || !given_[i].isTensor()) continue;
            const at::Tensor& made = on_host[i].toTensor();
            view_of(given_[i].toTensor().resize_(made.sizes()), true).copy_(made);
        }
        for (std::size_t i = 0; i < results.size(); ++i)
            results[i] = for_card(results[i], op_.schema().returns()[i]);
        return results;
    }

private:
    static at::Device card_of(c10::ArrayRef<c10::IValue> values) {
        std::optional<at::Device> card;
        for (const c10::IValue& value : values) {
            with_tensors(value, [&](const at::Tensor& tensor) {
                if (!card && tensor.is_cuda()) card = tensor.device();
                return tensor;
            });
        }
        return card.value_or(at::Device(at::kCUDA, c10::cuda::current_device()));
    }

    at::Tensor view_of(const at::Tensor& tensor, bool writes) const {
        void* const memory = tensor.numel() > 0 ? const_cast<void*>(tensor.const_data_ptr()) : nullptr;
        if (memory != nullptr) {
            standin_touch(
                stream_, memory,
                at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize()),
                writes);
        }
        return at::from_blob(memory, tensor.sizes(), tensor.strides(), tensor.options().device(at::kCPU));
    }

    c10::IValue for_host(const c10::IValue& value, const c10::Argument& argument) const {
        if (value.isGenerator()) {
            at::Generator generator = value.toGenerator();
            const std::uint64_t offset = generator.get_offset();
            generator.set_offset(offset + 4);
            return at::detail::createCPUGenerator(generator.current_seed() + offset);
        }
        if (value.isDevice()) return at::Device(at::kCPU);
        return with_tensors(value, [&](const at::Tensor& tensor) {
            // Numbers and indices may stay on the host.
            if (tensor.is_cpu() && (tensor.dim() == 0 || argument.name() == "indices")) return tensor;
            TORCH_CHECK(tensor.device() == card_, "Expected all tensors to be on the same device, but found ",
                        card_, " and ", tensor.device(), " in ", op_.schema().name());
            // A view of foreign memory could not be resized.
            return argument.is_out() && value.isTensor() ? view_of(tensor, false).clone()
                                                         : view_of(tensor, is_written(argument));
        });
    }

    // A kernel meets an index that is out of range with an assert, of which the host hears later.
    torch::jit::Stack run_or_assert(torch::jit::Stack& on_host) const {
        torch::jit::Stack stack = on_host;
        try {
            op_.callBoxed(stack);
        } catch (const c10::IndexError&) {
            standin_queue_assert(stream_);
            for (c10::IValue& value : on_host) {
                value = with_tensors(value, [](const at::Tensor& tensor) {
                    return tensor.scalar_type() == at::kLong ? at::zeros_like(tensor) : tensor;
                });
            }
            op_.callBoxed(stack = on_host);
        }
        return stack;
    }

    c10::IValue for_card(const c10::IValue& result, const c10::Argument& returned) const {
        if (is_written(returned)) {
            const std::vector<c10::Argument>& arguments = op_.schema().arguments();
            const auto same = std::ranges::find_if(arguments, [&](const c10::Argument& argument) {
                return is_written(argument) && *argument.alias_info() == *returned.alias_info();
            });
            return given_.at(same - arguments.begin());
        }
        return with_tensors(result, [&](const at::Tensor& tensor) {
            const at::Tensor dense = tensor.is_non_overlapping_and_dense() ? tensor : tensor.contiguous();
            at::Tensor copy =
                at::empty_strided(dense.sizes(), dense.strides(), dense.options().device(card_));
            view_of(copy, true).copy_(dense);
            return copy;
        });
    }

    const c10::OperatorHandle& op_;
    const std::vector<c10::IValue> given_;
    const at::Device card_;
    const c10::cuda::CUDAGuard guard_{card_};
    void* const stream_ = c10::cuda::getCurrentCUDAStream().stream();
};

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    const at::AutoDispatchBelowADInplaceOrView no_gradients;
    const std::size_t count = op.schema().arguments().size();
    torch::jit::Stack results = HostCall(op, torch::jit::last(*stack, count)).run();
    torch::jit::drop(*stack, count);
    std::ranges::move(results, std::back_inserter(*stack));
}

// A copy between devices is torch's own, which comes back here for any change of type or layout.
void copy(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    const c10::ArrayRef<c10::IValue> given = torch::jit::last(*stack, 3);
    at::Tensor to = given[0].toTensor();
    if (to.device() == given[1].toTensor().device()) return run_on_host(op, stack);
    at::native::copy_(to, given[1].toTensor(), given[2].toBool());
    torch::jit::drop(*stack, 2);
}

bool starts_kernels(const c10::OperatorHandle& op) {
    static const std::set<std::string> kWithoutKernels{"aten::empty",
                                                       "aten::empty_strided",
                                                       "aten::resize_",
                                                       "aten::set_",
                                                       "aten::record_stream",
                                                       "aten::is_set_to",
                                                       "aten::_local_scalar_dense",
                                                       "aten::_efficientzerotensor"};
    if (!op.hasSchema() || !op.schema().name().starts_with("aten::") ||
        kWithoutKernels.contains(op.schema().name()))
        return false;
    // These choose among other operators by the device, and not all of those have a CPU's.
    if (op.schema().overload_name().empty() &&
        (op.schema().name() == "aten::convolution" || op.schema().name() == "aten::convolution_backward"))
        return true;
    const auto is_view = [](const c10::Argument& each) {
        return each.alias_info() != nullptr && !is_written(each);
    };
    return op.hasKernelForDispatchKey(c10::DispatchKey::CUDA) &&
           std::ranges::none_of(op.schema().returns(), is_view);
}

struct Unheard final : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
};

[[gnu::constructor]] void replace_operators() {
    Unheard that_kernels_are_replaced;
    const c10::WarningUtils::WarningHandlerGuard guard(&that_kernels_are_replaced);
    at::globalContext().setUserEnabledCuDNN(false);
    static auto* const library =
        new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
        if (const std::optional<c10::OperatorHandle> op = dispatcher.findOp(name); op && starts_kernels(*op))
            library->impl(c10::toString(name).c_str(),
                          torch::CppFunction::makeFromBoxedFunction<run_on_host>());
    }
    library->impl("copy_", torch::CppFunction::makeFromBoxedFunction<copy>());
}

}  // namespace
}  // namespace stand_in
