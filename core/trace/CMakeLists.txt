feedscope_folder(trace SOURCES epoch_totals.cpp recorder.cpp USES base pick residency block)
