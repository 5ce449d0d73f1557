#include "python_data.h"

#include <cxxabi.h>
#include <unistd.h>

#include <bit>

#include "feedscope/base/error.h"
#include "text.h"

namespace feedscope::python {
namespace {

// Calls `use` with the GIL.
auto with_gil(auto use) {
    const py::gil_scoped_acquire acquired;
    try {
        return use();
    } catch (const abi::__forced_unwind&) {
        // Python ends a thread that was left behind and wakes during its exit. Unwinding ours would abort.
        for (;;) pause();
    }
}

using Arrays = std::vector<StridedArray>;

class PythonData final : public ArrayData {
public:
    PythonData(py::object samples, bool skips)
        : size_(static_cast<std::int64_t>(py::len(samples))),
          samples_(share(std::move(samples))),
          skips_(skips) {}

    std::int64_t size() const override { return size_; }

    Arrays get(std::span<const std::int64_t> indices) const override {
        return with_gil([&] {
            try {
                return py::cast<Arrays>(py::handle(samples_.get()).attr("arrays")(indices.front()));
            } catch (const py::python_error& error) {
                if (!skips_ || !error.matches(PyExc_Exception)) throw;
                throw DataError(origin(indices.front()), py::cast<Text>(py::repr(error.value())));
            }
        });
    }

    std::string origin(std::int64_t index) const override {
        return with_gil([&]() -> std::string {
            return py::cast<Text>(py::handle(samples_.get()).attr("origin")(index));
        });
    }

private:
    std::int64_t size_;
    SharedObject samples_;
    bool skips_;
};

// The process has one torch, and keeps it.
py::handle the_torch;
int (*ask_for_stream)(int card, void** stream) = nullptr;

template <class Result>
Result ask_torch(const char* method, auto... arguments) {
    return with_gil([&] {
        const py::object answer = the_torch.attr(method)(arguments...);
        if constexpr (!std::is_void_v<Result>) return py::cast<Result>(answer);
    });
}

}  // namespace

std::shared_ptr<const ArrayData> dataset_of(py::object samples, bool skips) {
    return std::make_shared<PythonData>(std::move(samples), skips);
}

ArrayTransform transform_of(py::object function) {
    return [callee = share(std::move(function))](Arrays fields, std::span<const PickKey> keys) {
        return with_gil(
            [&] { return py::cast<Arrays>(py::handle(callee.get())(std::move(fields), to_python(keys))); });
    };
}

Framework framework_of(const py::object& torch, bool runs_python) {
    if (!the_torch.is_valid()) {
        the_torch = torch.inc_ref();
        ask_for_stream =
            std::bit_cast<decltype(ask_for_stream)>(py::cast<std::uintptr_t>(torch.attr("stream_function")));
    }
    Framework framework{
        .version = py::cast<std::string>(torch.attr("version")),
        .why_no_cards = [] { return ask_torch<std::string>("why_no_cards"); },
        .current_card = [] { return ask_torch<std::optional<int>>("current_card"); },
        .stream =
            [](int card) {
                void* stream = nullptr;
                ask_for_stream(card, &stream);
                return stream;
            },
        .released_bytes = [](int card) { return ask_torch<std::int64_t>("released_bytes", card); },
        .empty_cache = [] { ask_torch<void>("empty_cache"); }};
    if (runs_python) framework.prepare_worker = [] { ask_torch<void>("prepare_worker"); };
    return framework;
}

py::list to_python(std::span<const PickKey> keys) {
    py::list tuples;
    for (const PickKey& key : keys)
        tuples.append(py::make_tuple(key.sample, key.repeat, key.epoch, key.seed));
    return tuples;
}

}  // namespace feedscope::python
