#pragma once
#include "bindings.h"
#include "feedscope/pick/listed_sampler.h"
#include "feedscope/prefetch/loader_parts.h"

namespace feedscope::python {

// A loader's opened source and its settings, which Python completes once it has seen a sample.
struct Parts {
    LoaderParts parts;
    Nanoseconds begun = 0;
    bool runs_python = false;
    std::shared_ptr<ListedSampler> order;
};

void bind_parts(py::module_& module);

}  // namespace feedscope::python
