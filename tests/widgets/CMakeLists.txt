file(GLOB sources CONFIGURE_DEPENDS *.cpp)
feedscope_test(widget_tests SOURCES ${sources} LIBRARIES feedscope::widgets test_pictures)
target_compile_definitions(widget_tests PRIVATE
    FEEDSCOPE_EXAMPLES="${PROJECT_SOURCE_DIR}/resources/examples"
    FEEDSCOPE_SSH_SERVER="${PROJECT_SOURCE_DIR}/tests/support/ssh_server.py"
    FEEDSCOPE_PROGRAM="$<TARGET_FILE:feedscope>"
    FEEDSCOPE_GUI_PROGRAM="$<TARGET_FILE:feedscope-gui>")
add_dependencies(widget_tests feedscope feedscope-gui)
if(TARGET feedscope_python)
    set_property(TEST widget_tests APPEND PROPERTY ENVIRONMENT
        FEEDSCOPE_TEST_PYTHON=${pytest_python} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
