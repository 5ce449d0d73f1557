feedscope_folder(guard SOURCES training_guard.cpp USES base block tensor)
