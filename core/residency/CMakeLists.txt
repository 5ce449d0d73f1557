feedscope_folder(residency SOURCES planner.cpp USES base pipeline pick)
