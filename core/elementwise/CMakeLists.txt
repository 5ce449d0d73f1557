feedscope_folder(elementwise SOURCES interpreter.cpp USES base resample PRIVATE PkgConfig::Highway)

# These let the compiler vectorise the scalar code of arithmetic.h. Neither changes a result.
target_compile_options(feedscope_elementwise PRIVATE -fopenmp-simd -fno-trapping-math)
