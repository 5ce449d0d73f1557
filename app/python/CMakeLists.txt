find_program(module_python ${FEEDSCOPE_TORCH_PYTHON} REQUIRED NO_CACHE)
set(Python_EXECUTABLE ${module_python})
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
foreach(python ${module_python} ${PROJECT_SOURCE_DIR}/.venv/bin/python)
    if(NOT nanobind_ROOT)
        execute_process(COMMAND ${python} -m nanobind --cmake_dir
            OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    endif()
endforeach()
find_package(nanobind 3 CONFIG QUIET)
if(NOT nanobind_FOUND)
    message(FATAL_ERROR "The Python package needs nanobind. Run packaging/bootstrap.sh build, or:\n"
                        "  ${module_python} -m pip install 'nanobind>=3,<4' nanobind-backend\n")
endif()

# The package is put together in build/python, from links to its sources, so that it can be imported there.
set(package ${PROJECT_BINARY_DIR}/python/feedscope)
file(GLOB python_sources CONFIGURE_DEPENDS feedscope/*)
list(FILTER python_sources EXCLUDE REGEX "__pycache__$")
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS python_sources)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

# With nanobind's own part in a package apart, the module keeps to the stable ABI of Python 3.10.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(feedscope_python BACKEND_MODULE nanobind_backend NB_DOMAIN feedscope NB_SUPPRESS_WARNINGS ${sources})
feedscope_unite(feedscope_python)
target_link_libraries(feedscope_python PRIVATE feedscope::job)
target_link_options(feedscope_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(feedscope_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

install(TARGETS feedscope_python DESTINATION feedscope COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY feedscope DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
