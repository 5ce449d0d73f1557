add_executable(feedscope-gui main.cpp)
target_link_libraries(feedscope-gui PRIVATE feedscope::widgets)
add_dependencies(feedscope-gui feedscope_plug_in)

# The window finds its examples relative to itself, so the build folder gets a link where they will be installed.
file(RELATIVE_PATH data_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/feedscope)
target_compile_definitions(feedscope-gui PRIVATE FEEDSCOPE_EXAMPLES_FROM_PROGRAMS="${data_folder}/examples")
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${data_folder})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/resources/examples ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${data_folder}/examples
    SYMBOLIC)
