file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(feedscope_widgets STATIC ${sources})
add_library(feedscope::widgets ALIAS feedscope_widgets)
feedscope_unite(feedscope_widgets)
set_target_properties(feedscope_widgets PROPERTIES AUTOMOC ON)
target_include_directories(feedscope_widgets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(feedscope_widgets
    PUBLIC Qt6::Widgets feedscope::job
    PRIVATE QCustomPlotQt6::QCustomPlotQt6)
target_precompile_headers(feedscope_widgets PRIVATE <QtWidgets> <filesystem> <fmt/format.h>)

file(GLOB_RECURSE manual CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*)
qt_add_resources(feedscope_widgets manual BASE ${PROJECT_SOURCE_DIR} PREFIX / FILES ${manual})
