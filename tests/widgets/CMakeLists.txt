feedscope_test(widget_tests
    SOURCES main.cpp overview_test.cpp window_test.cpp
    LIBRARIES feedscope::widgets feedscope_passive_openmp)
target_compile_definitions(widget_tests PRIVATE
    FEEDSCOPE_EXAMPLES="${PROJECT_SOURCE_DIR}/resources/examples"
    FEEDSCOPE_GUI_PROGRAM="$<TARGET_FILE:feedscope-gui>")
add_dependencies(widget_tests feedscope-gui)
