feedscope_folder(skeleton SOURCES skeleton.cpp USES base block device tensor)
