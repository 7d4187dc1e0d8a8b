find_package(GTest REQUIRED)
include_directories(unit ${PROJECT_SOURCE_DIR}/src)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/*.cpp)
add_executable(unit_tests ${unit_sources})
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE iapssh_cli GTest::gtest_main)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
set_source_files_properties(${fuzz_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(IAPSSH_FUZZ)
    foreach(source ${fuzz_sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(fuzz_${name} ${source})
        target_link_libraries(fuzz_${name} PRIVATE iapssh_session -fsanitize=fuzzer)
        add_test(NAME fuzz.${name}
            COMMAND fuzz_${name} -seed=1 -runs=10000 -max_len=400 -len_control=0 -dict=${CMAKE_CURRENT_SOURCE_DIR}/fuzz/words.dict)
    endforeach()
else()
    # Not built, but known to clang-tidy.
    add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
    target_link_libraries(fuzz_sources PRIVATE iapssh_session)
endif()
