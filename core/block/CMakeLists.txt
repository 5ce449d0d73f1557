feedscope_folder(block SOURCES npy_writer.cpp shape.cpp USES base)
