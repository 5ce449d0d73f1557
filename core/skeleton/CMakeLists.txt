feedscope_folder(skeleton
    SOURCES expression.cpp formula_program.cpp passes.cpp plan.cpp promise.cpp rewrite.cpp skeleton.cpp
            slot_errors.cpp
    USES base block pipeline elementwise device tensor)
