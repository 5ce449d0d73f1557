#pragma once
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "feedscope/script/fork_safe_delete.h"
#include "feedscope/store/give_up.h"

// The module feedscope._native; _native.pyi lists what it has.
namespace feedscope::python {

namespace py = nanobind;
using namespace nanobind::literals;

void bind_arrays(py::module_& module);
void bind_watching(py::module_& module);
void bind_session(py::module_& module);
void bind_stacks(py::module_& module);
void bind_batch_records(py::module_& module);
void bind_loader(py::module_& module);

// A reference that any thread may drop without waiting for the GIL. It is only released by the next
// release_dropped(), which needs the GIL, as share() does.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share(py::object object);
void release_dropped();

// Owns what joins threads that may need the GIL.
template <class Object>
std::shared_ptr<Object> threaded(Object* object) {
    return {object, [destroy = DeleteUnlessForked<Object>()](Object* owned) {
                {
                    const py::gil_scoped_release released;
                    destroy(owned);
                }
                release_dropped();
            }};
}

// Without the GIL, lets Ctrl-C end a wait for a server.
struct HearsSignals : GiveUp {
    HearsSignals()
        : GiveUp([] {
              const py::gil_scoped_acquire acquired;
              if (PyErr_CheckSignals() != 0) throw py::python_error();
              return false;
          }) {}
};

using WithoutGil = py::call_guard<py::gil_scoped_release, HearsSignals>;

}  // namespace feedscope::python
