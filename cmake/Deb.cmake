# Has cpack make the .deb from the component `programs`. Debian's LibTorch is too old, so the package carries
# the CPU libraries of the torch that it was built against, for the built-in models.
if(FEEDSCOPE_HAS_CUDA OR NOT FEEDSCOPE_GUI)
    message(FATAL_ERROR "The .deb needs FEEDSCOPE_CUDA=OFF and FEEDSCOPE_GUI=ON; packaging/package.sh deb sets both.")
endif()

set(documents ${CMAKE_INSTALL_DATADIR}/doc/feedscope)
set(carried ${torch_dir}/lib/libtorch_cpu.so ${torch_dir}/lib/libc10.so)
file(GLOB torch_notices ${torch_dir}-${torch_version}*.dist-info/licenses/*)
install(FILES ${torch_notices} DESTINATION ${documents}/pytorch COMPONENT programs)
# Even the CPU library of a CUDA build links these two. Neither needs a driver.
file(GLOB from_nvidia ${torch_dir}/../nvidia/*/lib/libcudart.so.* ${torch_dir}/../nvidia/*/lib/libcupti.so.*)
if(from_nvidia AND EXISTS ${torch_dir}/lib/libtorch_cuda.so)
    list(APPEND carried ${from_nvidia})
    file(GLOB nvidia_notices ${torch_dir}/../nvidia_cuda_runtime*.dist-info/licenses/*)
    install(FILES ${nvidia_notices} DESTINATION ${documents}/nvidia COMPONENT programs)
endif()
install(FILES ${carried} DESTINATION lib/feedscope/torch/lib COMPONENT programs)
install(FILES ${torch_dir}/version.py DESTINATION lib/feedscope/torch COMPONENT programs)

configure_file(packaging/copyright.in package/copyright @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/copyright README.md DESTINATION ${documents} COMPONENT programs)
install(DIRECTORY docs DESTINATION ${documents} COMPONENT programs)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};programs;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_NAME feedscope)
set(CPACK_PACKAGE_CONTACT "Feedscope")
if(DEFINED ENV{DEBFULLNAME} AND DEFINED ENV{DEBEMAIL})
    set(CPACK_PACKAGE_CONTACT "$ENV{DEBFULLNAME} <$ENV{DEBEMAIL}>")
endif()
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler and debugger for the data pipelines of training jobs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Shows whether a model waits for data and why, where each sample came from,
what the model saw, and any NaN or missed sample. It opens the sessions of
jobs on any device, and runs pipelines itself on the CPU.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# xz takes minutes over LibTorch.
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, qt6-qpa-plugins, hicolor-icon-theme, shared-mime-info")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "dataset-fashion-mnist, fonts-dejavu-core, qt6-wayland")
include(CPack)
