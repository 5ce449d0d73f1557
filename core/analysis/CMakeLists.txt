include(overview.cmake)
feedscope_folder(analysis
    SOURCES comparison.cpp comparison_charts.cpp summary.cpp verdict.cpp warm_pace.cpp ${overview_sources}
    USES base pipeline trace session)
