feedscope_folder(tensor SOURCES tensors.cpp USES base block device PUBLIC feedscope_torch)
