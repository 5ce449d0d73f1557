add_library(test_support STATIC support/test_registry.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC Qt6::Test feedscope_base)

# After a crash, Qt Test's own call of gdb can go round for ever.
set(test_environment "OMP_WAIT_POLICY=PASSIVE;QTEST_DISABLE_STACK_DUMP=1")

# feedscope_test(NAME SOURCES ... LIBRARIES ...): one executable for many test classes.
function(feedscope_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    set_target_properties(${name} PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    feedscope_unite(${name} "/tests/core/([a-z]+)/")
    target_link_libraries(${name} PRIVATE test_support ${arg_LIBRARIES})
    # Tests spend their time in the libraries, so optimising them would only slow the build.
    target_compile_options(${name} PRIVATE -O0)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "QT_QPA_PLATFORM=offscreen;${test_environment}")
endfunction()

# The stand-in for a card runs torch's CUDA build.
if(FEEDSCOPE_HAS_CUDA AND EXISTS ${torch_dir}/lib/libtorch_cuda.so)
    add_subdirectory(stand_in)
endif()
set(pytest_python ${PROJECT_SOURCE_DIR}/.venv/bin/python)
if(NOT EXISTS ${pytest_python})
    set(pytest_python ${FEEDSCOPE_TORCH_PYTHON})
endif()
add_subdirectory(bench EXCLUDE_FROM_ALL)
add_subdirectory(fuzz)
add_subdirectory(core)
include(library_example.cmake)
if(FEEDSCOPE_GUI)
    add_subdirectory(widgets)
endif()

# The command and the package are tested from outside, against NumPy, Pillow and torchvision.
foreach(folder cli python frameworks)
    add_test(NAME ${folder}_tests COMMAND ${pytest_python} -m pytest -q -rs tests/${folder}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${folder}_tests PROPERTIES TIMEOUT 1500 ENVIRONMENT
                         "FEEDSCOPE_PROGRAM=$<TARGET_FILE:feedscope>;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endforeach()

if(TARGET stand_in)
    set(simulate ${PROJECT_SOURCE_DIR}/packaging/gpu.sh simulate)
    add_test(NAME simulated_torch_tests COMMAND ${simulate} $<TARGET_FILE:torch_tests>)
    add_test(NAME cuda_tests COMMAND ${pytest_python} -m pytest -q tests/cuda WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(simulated_torch_tests cuda_tests PROPERTIES TIMEOUT 1500 ENVIRONMENT
                         "${test_environment};FEEDSCOPE_PROGRAM=$<TARGET_FILE:feedscope>;FEEDSCOPE_BUILD=${PROJECT_BINARY_DIR}")
endif()
