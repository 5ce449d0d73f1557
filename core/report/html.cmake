list(APPEND html_sources html_parts.cpp html_report.cpp html_text.cpp report_content.cpp svg_chart.cpp)

# The stylesheet is compiled in as a string literal, so that the program needs no file beside it.
set(stylesheet_file ${PROJECT_SOURCE_DIR}/resources/report/report.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${stylesheet_file})
file(READ ${stylesheet_file} stylesheet)
file(CONFIGURE OUTPUT report_stylesheet.inc CONTENT "R\"css(@stylesheet@)css\"" @ONLY)
set_property(SOURCE html_parts.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
