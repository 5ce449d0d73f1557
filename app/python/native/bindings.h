#pragma once
#include <ATen/core/Tensor.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <vector>

#include "feedscope/script/fork_safe_delete.h"

// The module feedscope._native; _native.pyi lists what it has.
namespace feedscope::python {

namespace py = pybind11;

void bind_session(py::module_& module);
void bind_loader(py::module_& module);

// These need the GIL. tensors_from() throws TypeError for anything but tensors, and detaches them.
std::vector<at::Tensor> tensors_from(const py::iterable& tensors);
py::list to_python(const std::vector<at::Tensor>& tensors);

// For what joins threads that may need the GIL.
template <class Object>
struct DeleteWithoutGil : DeleteUnlessForked<Object> {
    void operator()(Object* object) const {
        const py::gil_scoped_release released;
        DeleteUnlessForked<Object>::operator()(object);
    }
};

template <class Object>
using Threaded = std::unique_ptr<Object, DeleteWithoutGil<Object>>;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

}  // namespace feedscope::python
