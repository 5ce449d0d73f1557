add_executable(feedscope-gui main.cpp)
target_link_libraries(feedscope-gui PRIVATE feedscope::widgets feedscope_passive_openmp)
target_compile_definitions(feedscope-gui PRIVATE FEEDSCOPE_EXAMPLES="${PROJECT_SOURCE_DIR}/resources/examples")
