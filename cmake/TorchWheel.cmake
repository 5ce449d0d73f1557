# Finds LibTorch in a Python environment's `torch` wheel, for this build and for find_package(Feedscope).
# The wheel is linked by path: its own CMake package fails without a toolkit and overrides the CUDA
# architectures.

# Sets torch_dir (empty if that Python has no torch) and torch_version (such as 2.11.0). It does not import
# torch, which takes seconds.
function(feedscope_locate_torch python)
    execute_process(
        COMMAND ${python} -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
        OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE missing ERROR_QUIET)
    if(missing OR NOT EXISTS ${folder}/version.py)
        set(torch_dir "" PARENT_SCOPE)
        return()
    endif()
    file(STRINGS ${folder}/version.py version REGEX "^__version__")
    string(REGEX MATCH "[0-9][^+'\"]*" version "${version}")
    set(torch_dir ${folder} PARENT_SCOPE)
    set(torch_version "${version}" PARENT_SCOPE)
endfunction()

# These targets are imported so that the installed package names them, and holds none of their paths.
function(feedscope_import_torch torch_dir with_cuda)
    add_library(feedscope_torch_headers INTERFACE IMPORTED GLOBAL)
    # The wheel bundles headers of other libraries, fmt among them; searched last, they cannot hide the system's.
    foreach(headers ${torch_dir}/include ${torch_dir}/include/torch/csrc/api/include)
        target_compile_options(feedscope_torch_headers INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-idirafter \"${headers}\">")
    endforeach()
    target_compile_definitions(feedscope_torch_headers INTERFACE AT_PER_OPERATOR_HEADERS)

    add_library(feedscope_libtorch INTERFACE IMPORTED GLOBAL)
    target_link_libraries(feedscope_libtorch INTERFACE ${torch_dir}/lib/libtorch_cpu.so ${torch_dir}/lib/libc10.so)
    if(with_cuda AND EXISTS ${torch_dir}/lib/libtorch_cuda.so)
        # Nothing names a symbol of its operators, so the linker would drop it and CUDA would look absent.
        target_link_libraries(feedscope_libtorch INTERFACE
            -Wl,--push-state,--no-as-needed ${torch_dir}/lib/libtorch_cuda.so -Wl,--pop-state
            ${torch_dir}/lib/libc10_cuda.so)
    endif()
endfunction()
