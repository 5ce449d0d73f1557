#pragma once
#include <string>

#include "bindings.h"

namespace feedscope::python {

// A string that may hold a file's name, which need not be UTF-8. It converts as os.fsencode() does.
struct Text : std::string {};

}  // namespace feedscope::python

template <>
struct nanobind::detail::type_caster<feedscope::python::Text> {
    NB_TYPE_CASTER(feedscope::python::Text, const_name("str"))

    bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
        PyObject* encoded = nullptr;
        if (PyUnicode_FSConverter(source.ptr(), static_cast<void*>(&encoded)) == 0) {
            PyErr_Clear();
            return false;
        }
        value.assign(steal<bytes>(encoded).c_str());
        return true;
    }

    static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                           cleanup_list* /*cleanup*/) noexcept {
        return PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
    }
};
