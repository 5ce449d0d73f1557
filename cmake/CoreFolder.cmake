# Compiles the sources of each directory as one, which halves the time of a build. So names that are private to
# a file must still be unique in its directory. Files with flags of their own, and those that Highway includes
# once for each instruction set, stay apart. A second argument is a pattern that takes a larger group from a path.
function(feedscope_unite target)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH directory)
        cmake_path(GET directory FILENAME group)
        if(ARGC GREATER 1 AND source MATCHES "${ARGV1}")
            set(group ${CMAKE_MATCH_1})
        endif()
        file(STRINGS ${source} includes_itself REGEX "foreach_target.h")
        if(source MATCHES "[.]cpp$" AND NOT includes_itself)
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
        endif()
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${FEEDSCOPE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# feedscope_wing(NAME [USES wings...] FOLDERS folders...)
#
# Makes the library feedscope_FOLDER from each core/NAME/FOLDER, and feedscope::NAME from them all. Headers are
# included as "feedscope/FOLDER/name.h". Each folder has an include root of its own, and is given only those of the
# folders before it and of the wings in USES, so any other include fails to compile.
function(feedscope_wing wing)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;FOLDERS")
    list(TRANSFORM arg_USES PREPEND feedscope:: OUTPUT_VARIABLE used)
    foreach(folder IN LISTS arg_FOLDERS)
        set(directory ${PROJECT_SOURCE_DIR}/core/${wing}/${folder})
        set(root ${PROJECT_BINARY_DIR}/include/${folder})
        file(MAKE_DIRECTORY ${root}/feedscope)
        file(CREATE_LINK ${directory} ${root}/feedscope/${folder} SYMBOLIC)

        file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
        if(NOT FEEDSCOPE_HAS_CUDA)
            list(FILTER sources EXCLUDE REGEX "/device/cuda/[^/]*$")
        endif()
        set(target feedscope_${folder})
        add_library(${target} STATIC ${sources})
        feedscope_unite(${target})
        target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
        target_link_libraries(${target} PUBLIC ${used})
        set_target_properties(${target} PROPERTIES EXPORT_NAME ${folder})
        set_property(GLOBAL APPEND PROPERTY FEEDSCOPE_FOLDERS ${folder})
        set(used ${target})
    endforeach()
    add_library(feedscope::${wing} ALIAS ${target})
endfunction()
