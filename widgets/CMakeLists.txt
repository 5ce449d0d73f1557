add_library(feedscope_widgets STATIC
    background.cpp chart_view.cpp file_dialogs.cpp icons.cpp main_window.cpp message_bar.cpp overview_page.cpp
    parts.cpp run_status_bar.cpp run_tool_bar.cpp start_pages.cpp theme.cpp tier_gauges.cpp view_strip.cpp
    violation_table.cpp workspace.cpp)
add_library(feedscope::widgets ALIAS feedscope_widgets)
set_target_properties(feedscope_widgets PROPERTIES AUTOMOC ON)
target_include_directories(feedscope_widgets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(feedscope_widgets
    PUBLIC Qt6::Widgets feedscope::analysis feedscope::job feedscope::report feedscope::run
    PRIVATE QCustomPlotQt6::QCustomPlotQt6)
