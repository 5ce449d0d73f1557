#include <fmt/format.h>

#include "bindings.h"
#include "feedscope/base/error.h"
#include "feedscope/base/explain.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/text.h"
#include "feedscope/guard/guard_error.h"
#include "feedscope/pick/pick_key.h"
#include "text.h"

namespace feedscope::python {
namespace {

std::string printable(std::string_view message) {
    return for_terminal(without_url_secrets(message));
}

void raise(const char* name, const std::exception& error) {
    // A message may hold a file's name, which need not be UTF-8.
    const py::object message = py::cast(Text{printable(explain(error))});
    const py::object type = py::module_::import_("feedscope._errors").attr(name);
    PyErr_SetObject(type.ptr(), message.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const GuardError& error) {
        raise("GuardError", error);
    } catch (const ConfigError& error) {
        raise("ConfigError", error);
    } catch (const DataError& error) {
        raise("DataError", error);
    } catch (const Error& error) {
        raise("Error", error);
    }
}

void bind_keys(py::module_& module) {
    py::class_<Rng>(module, "Rng")
        .def("random", &Rng::f64)
        .def("bernoulli", &Rng::bernoulli, py::arg("p"))
        .def(
            "below",
            [](Rng& rng, std::uint64_t n) {
                if (n == 0) throw py::value_error("expected a bound of at least 1");
                return rng.below(n);
            },
            py::arg("n"));
    module.def("key_hash",
               [](std::int64_t sample, std::int64_t repeat, std::uint64_t epoch, std::uint64_t seed) {
                   return PickKey{sample, repeat, epoch, seed}.hash();
               });
    module.def("rng", [](std::uint64_t seed) { return Rng(seed); });
}

}  // namespace
}  // namespace feedscope::python

NB_MODULE(_native, module) {
    using namespace feedscope::python;
    py::register_exception_translator(translate);
    // A loader whose read never returns is left behind on purpose.
    py::set_leak_warnings(false);
    module.def("printable", [](const Text& message) { return Text{printable(message)}; });
    module.attr("VERSION") = std::string(feedscope::version());
    bind_keys(module);
    bind_arrays(module);
    bind_session(module);
    bind_stacks(module);
    bind_batch_records(module);
    bind_loader(module);
}
