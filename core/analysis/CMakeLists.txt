include(overview.cmake)
feedscope_folder(analysis SOURCES summary.cpp verdict.cpp ${overview_sources} USES base pipeline trace session)
