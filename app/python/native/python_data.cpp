#include "python_data.h"

#include <cxxabi.h>
#include <unistd.h>

#include "feedscope/base/error.h"
#include "text.h"

namespace feedscope::python {
namespace {

class Callee {
public:
    explicit Callee(py::object object) : object_(object.release()) {}
    Callee(const Callee&) = delete;
    Callee& operator=(const Callee&) = delete;
    ~Callee() {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(object_.ptr());
        PyGILState_Release(state);
    }

    // `use` gets the object, with the GIL.
    auto with_gil(auto use) const {
        const py::gil_scoped_acquire acquired;
        try {
            return use(object_);
        } catch (const abi::__forced_unwind&) {
            // Python ends a thread that was left behind and wakes during its exit. Unwinding ours would
            // abort.
            for (;;) pause();
        }
    }

private:
    py::handle object_;
};

class PythonDataSet final : public DataSet {
public:
    PythonDataSet(py::object samples, bool skips)
        : size_(static_cast<std::int64_t>(py::len(samples))), samples_(std::move(samples)), skips_(skips) {}

    std::int64_t size() const override { return size_; }

    std::vector<at::Tensor> get(std::int64_t index) const override {
        return samples_.with_gil([&](py::handle samples) {
            try {
                return tensors_from(samples.attr("tensors")(index));
            } catch (const py::error_already_set& error) {
                if (!skips_ || !error.matches(PyExc_Exception)) throw;
                throw DataError(origin(index), py::repr(error.value()).cast<Text>());
            }
        });
    }

    std::string origin(std::int64_t index) const override {
        return samples_.with_gil(
            [&](py::handle samples) -> std::string { return samples.attr("origin")(index).cast<Text>(); });
    }

private:
    std::int64_t size_;
    Callee samples_;
    bool skips_;
};

}  // namespace

std::shared_ptr<const DataSet> dataset_of(py::object samples, bool skips) {
    return std::make_shared<PythonDataSet>(std::move(samples), skips);
}

Transform transform_of(py::object function) {
    return [callee = std::make_shared<Callee>(std::move(function))](const std::vector<at::Tensor>& rows,
                                                                    std::span<const PickKey> keys) {
        return callee->with_gil(
            [&](py::handle call) { return tensors_from(call(to_python(rows), to_python(keys))); });
    };
}

py::list to_python(std::span<const PickKey> keys) {
    py::list tuples;
    for (const PickKey& key : keys)
        tuples.append(py::make_tuple(key.sample, key.repeat, key.epoch, key.seed));
    return tuples;
}

}  // namespace feedscope::python
