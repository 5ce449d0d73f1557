feedscope_folder(residency SOURCES eviction_queue.cpp planner.cpp USES base pipeline pick)
