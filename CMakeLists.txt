cmake_minimum_required(VERSION 3.25)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM)
    # The base directory lets two checkouts share one cache; the sloppiness lets it take precompiled headers.
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR}
        CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE_PROGRAM})
endif()

project(Feedscope VERSION 0.1.0 LANGUAGES CXX)

option(FEEDSCOPE_GUI "Build the window (needs Qt 6 and QCustomPlot)" ON)
option(FEEDSCOPE_PYTHON_MODULE "Build the Python package (needs Python's headers)" ON)
option(FEEDSCOPE_TESTS "Build the tests (needs Qt Test)" ON)
option(FEEDSCOPE_WERROR "Treat compiler warnings as errors" OFF)
option(FEEDSCOPE_UNITY "Compile each directory as one file; OFF is quicker after a small edit" ON)
option(FEEDSCOPE_PORTABLE "Link so that a wheel suits older systems than this one" OFF)
option(FEEDSCOPE_DEB "Configure for cpack to make a .deb, with LibTorch inside" OFF)
set(FEEDSCOPE_SANITIZE "" CACHE STRING "What to give -fsanitize=, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Fused multiply-adds round differently, and a key must give the same bytes on every path.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>;-ffp-contract=off>")
# So that the plug-in and the Python module keep only what they use of the core.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections>)
if(FEEDSCOPE_WERROR)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()

if(FEEDSCOPE_SANITIZE)
    set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
    add_compile_options(-fsanitize=${FEEDSCOPE_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${FEEDSCOPE_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/LibTorch.cmake)
include(cmake/CoreFolder.cmake)

add_subdirectory(core)
add_subdirectory(app/cli)
if(FEEDSCOPE_PYTHON_MODULE)
    add_subdirectory(app/python)
endif()
if(FEEDSCOPE_GUI)
    add_subdirectory(widgets)
    add_subdirectory(app/gui)
endif()
if(FEEDSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

if(SKBUILD)
    include(cmake/InstallWheel.cmake)
else()
    include(cmake/InstallLibrary.cmake)
    include(cmake/InstallPrograms.cmake)
endif()
