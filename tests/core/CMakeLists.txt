# Qt's `slots` macro breaks LibTorch's headers.
add_compile_definitions(QT_NO_KEYWORDS)

add_library(core_main OBJECT ../support/core_main.cpp)
target_link_libraries(core_main PUBLIC test_support)

add_library(test_pictures STATIC ../support/pictures.cpp)
target_link_libraries(test_pictures PUBLIC test_support feedscope_source PRIVATE JPEG::JPEG ZLIB::ZLIB)

# The tests of the engine that go through the C++ DataLoader are with those that need LibTorch.
file(GLOB_RECURSE with_torch CONFIGURE_DEPENDS job/*.cpp torch/*.cpp engine/device/*.cpp engine/tier/*.cpp)
file(GLOB_RECURSE without_torch CONFIGURE_DEPENDS common/*.cpp engine/*.cpp profiler/*.cpp)
file(GLOB remote CONFIGURE_DEPENDS job/remote/*.cpp)
list(REMOVE_ITEM without_torch ${with_torch})
list(FILTER with_torch EXCLUDE REGEX "/job/remote/")

feedscope_test(core_tests SOURCES ${without_torch} ${remote} ${CMAKE_CURRENT_SOURCE_DIR}/../fuzz/replay_test.cpp
    LIBRARIES core_main test_pictures fuzz_targets feedscope::job PkgConfig::Highway)
feedscope_test(torch_tests SOURCES ${with_torch} LIBRARIES core_main feedscope::core PkgConfig::Highway)
