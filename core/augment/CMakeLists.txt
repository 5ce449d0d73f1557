feedscope_folder(augment
    SOURCES canvas.cpp chain.cpp cpu_kernels.cpp expression_step.cpp geometric_steps.cpp normalize_step.cpp
            preview.cpp reference_canvas.cpp step.cpp
    USES base block pick pipeline resample elementwise source)
