feedscope_folder(augment
    SOURCES affine_step.cpp canvas.cpp chain.cpp colour_steps.cpp cpu_kernels.cpp effect_kernels.cpp
            expression_step.cpp geometric_steps.cpp kernel_rows.cpp normalize_step.cpp packing.cpp packing_kernels.cpp
            pass_reach.cpp preview.cpp reference_canvas.cpp step.cpp step_parameters.cpp
    USES base block pick pipeline resample elementwise source
    PRIVATE PkgConfig::Highway)

# These let the compiler vectorise the effects' scalar code. None changes a result.
set_source_files_properties(effect_kernels.cpp preview.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno")
