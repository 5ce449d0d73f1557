# Qt's `slots` macro breaks LibTorch's headers.
add_compile_definitions(QT_NO_KEYWORDS)

add_library(core_main OBJECT ../support/core_main.cpp)
target_link_libraries(core_main PUBLIC test_support)

include(data_tests.cmake)
