# OpenMP as in core/tensor.
feedscope_folder(guard SOURCES divergence_guard.cpp label_guard.cpp training_guard.cpp USES base block trace augment tensor PRIVATE -fopenmp)
target_compile_options(feedscope_guard PRIVATE -fopenmp)
