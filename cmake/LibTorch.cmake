# Finds the torch for core/torch, which is the C++ library and the built-in models. A wheel can do without.

set(FEEDSCOPE_PYTHON "" CACHE STRING "A Python that has torch; empty: $FEEDSCOPE_PYTHON, .venv, then python3")

if(FEEDSCOPE_PYTHON)
    set(python ${FEEDSCOPE_PYTHON})
elseif(SKBUILD)
    set(python ${Python_EXECUTABLE})
elseif(DEFINED ENV{FEEDSCOPE_PYTHON})
    set(python $ENV{FEEDSCOPE_PYTHON})
elseif(EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
    set(python ${PROJECT_SOURCE_DIR}/.venv/bin/python)
else()
    set(python python3)
endif()
set(FEEDSCOPE_TORCH_PYTHON ${python})

include(${CMAKE_CURRENT_LIST_DIR}/TorchWheel.cmake)
if(SKBUILD)
    # pip hides the environment's own packages from a build by way of PYTHONPATH.
    feedscope_locate_torch("${python};-E")
else()
    feedscope_locate_torch(${python})
endif()
if(torch_dir AND torch_version VERSION_GREATER_EQUAL 2.11)
    feedscope_import_torch(${torch_dir} ${FEEDSCOPE_HAS_CUDA})
    message(STATUS "LibTorch: ${torch_dir}")
elseif(SKBUILD)
    set(torch_dir "")
    message(STATUS "Building without the built-in models, which need torch 2.11 or later")
else()
    message(FATAL_ERROR "${python} has no torch 2.11 or later. Run packaging/bootstrap.sh build, which installs it in "
                        ".venv, or name a Python that has it: -DFEEDSCOPE_PYTHON=/path/to/python")
endif()
