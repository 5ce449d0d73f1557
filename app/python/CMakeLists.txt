# The package is put together in build/python, from links to its sources, so that it can be imported there.
find_program(module_python ${FEEDSCOPE_TORCH_PYTHON} REQUIRED NO_CACHE)
set(Python_EXECUTABLE ${module_python})
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/feedscope)
file(GLOB python_sources CONFIGURE_DEPENDS feedscope/*.py feedscope/*.pyi feedscope/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS python_sources)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

file(CONFIGURE OUTPUT ${package}/_build.py CONTENT
     "VERSION = \"@PROJECT_VERSION@\"\nTORCH_VERSION = \"@torch_version@\"\nCUDA_MAJOR = \"@built_cuda_major@\"\n" @ONLY)

# pybind11 is the one in torch's wheel, with which it shares its internals.
function(feedscope_extension target folder)
    target_sources(${target} PRIVATE native/loader_bindings.cpp native/module.cpp native/python_data.cpp
                   native/session_bindings.cpp native/tensors.cpp)
    target_link_libraries(${target} PRIVATE feedscope::core feedscope::script ${torch_dir}/lib/libtorch_python.so)
    target_link_options(${target} PRIVATE -fopenmp -Wl,--exclude-libs,ALL)
    set_target_properties(${target} PROPERTIES
        PREFIX "" OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${folder} CXX_VISIBILITY_PRESET hidden)
endfunction()

Python_add_library(feedscope_python MODULE WITH_SOABI)
feedscope_extension(feedscope_python ${package})

# The GPU check goes to a machine with another version of Python.
if(FEEDSCOPE_PACK_HEADERS)
    add_library(feedscope_python_for_pack MODULE EXCLUDE_FROM_ALL)
    target_include_directories(feedscope_python_for_pack SYSTEM PRIVATE ${FEEDSCOPE_PACK_HEADERS})
    set_target_properties(feedscope_python_for_pack PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    feedscope_extension(feedscope_python_for_pack ${PROJECT_BINARY_DIR}/pack)
endif()

install(TARGETS feedscope_python DESTINATION feedscope COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${python_sources} ${package}/_build.py DESTINATION feedscope COMPONENT python EXCLUDE_FROM_ALL)
