list(APPEND overview_sources chart.cpp overview.cpp overview_charts.cpp overview_panels.cpp step_history.cpp)
