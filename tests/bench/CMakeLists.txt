add_executable(library_bench library_bench.cpp skeleton_bench.cpp stacker_bench.cpp passive_openmp.cpp)
set_target_properties(library_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(library_bench PRIVATE feedscope::core)

add_executable(loader_bench loader_bench.cpp)
set_target_properties(loader_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(loader_bench PRIVATE feedscope::job JPEG::JPEG PkgConfig::Highway)
add_dependencies(loader_bench feedscope_plug_in)

if(FEEDSCOPE_GUI)
    foreach(program window_bench soak)
        add_executable(${program} ${program}.cpp)
        set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
        target_link_libraries(${program} PRIVATE feedscope::widgets Qt6::Test)
        target_compile_definitions(${program} PRIVATE
            FEEDSCOPE_EXAMPLES="${PROJECT_SOURCE_DIR}/resources/examples"
            FEEDSCOPE_PROGRAM="$<TARGET_FILE:feedscope>")
        # Its time is spent in the libraries, so optimising it would only slow the build.
        target_compile_options(${program} PRIVATE -O0)
        add_dependencies(${program} feedscope)
    endforeach()
endif()
