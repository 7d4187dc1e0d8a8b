# One library per module, in the order of their layers: each links the one before it.
set(layer_below "")
set(other_system macos)
if(APPLE)
    set(other_system linux)
endif()
function(add_module name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/os/${other_system}.cpp$")
    add_library(iapssh_${name} STATIC ${sources})
    target_include_directories(iapssh_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
    target_link_libraries(iapssh_${name} PUBLIC ${layer_below} PRIVATE ${ARGN})
    set(layer_below iapssh_${name} PARENT_SCOPE)
endfunction()

add_module(base Boost::json)
add_module(os $<TARGET_NAME_IF_EXISTS:Boost::filesystem> $<TARGET_NAME_IF_EXISTS:Boost::process> Threads::Threads)
add_module(net Boost::url OpenSSL::SSL)
add_module(openssh)
add_module(gce Boost::json)
add_module(gcloud Boost::json Boost::program_options)
add_module(ansible Boost::json)
add_module(resolve)
add_module(login)
add_module(tunnel)
add_module(session)
add_module(config)
add_module(doctor)
add_module(cli Boost::json Boost::program_options)

# fmt and spdlog are header-only, but compiled in one file each (base/format.cpp, base/log.cpp), so only their
# include paths are taken from the packages.
target_include_directories(iapssh_base SYSTEM
    PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>
    PRIVATE $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(iapssh_base PUBLIC Boost::headers)
target_compile_definitions(iapssh_base PRIVATE IAPSSH_VERSION="${PROJECT_VERSION}")
target_compile_definitions(iapssh_net PRIVATE $<$<BOOL:${IAPSSH_OWN_OPENSSL}>:IAPSSH_OWN_OPENSSL>)

set_source_files_properties(base/format.cpp base/log.cpp os/subprocess.cpp net/transport.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# g++ 12 reports overflows that cannot happen in Boost.Process's vector of descriptors, once it has inlined it.
set_source_files_properties(os/subprocess.cpp PROPERTIES COMPILE_OPTIONS -fno-inline)

# The executable carries Ansible's plugins as text. Each is one file, which is these parts in order, without their
# imports of each other. The plugin and the executable must have the same protocol: raise it when the flags change.
set(protocol 3)
function(add_plugin name)
    set(plugin "# Written by 'iapssh init', which replaces this file. Do not edit it.\nfrom __future__ import annotations\n")
    foreach(part ${ARGN})
        file(READ ansible/plugins/iapssh_${part}.py text)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ansible/plugins/iapssh_${part}.py)
        string(REGEX REPLACE "from (__future__|iapssh_[a-z]+) import [^\n]*\n" "" text "${text}")
        string(REPLACE "\@PROTOCOL\@" ${protocol} text "${text}")
        string(APPEND plugin "\n${text}")
    endforeach()
    file(CONFIGURE OUTPUT generated/${name}.py CONTENT "@plugin@" @ONLY)
    set(sources "${sources}const std::string_view ${name}_source = R\"python(${plugin})python\";\n" PARENT_SCOPE)
endfunction()
set(sources "const std::int64_t plugin_protocol = ${protocol};\n")
add_plugin(plugin run depth origins scope variables ahead rsync mitogen telling connection)
add_plugin(second second)
add_plugin(strategy strategy)
add_plugin(vars depth vars)
file(CONFIGURE OUTPUT generated/plugins.inc CONTENT "@sources@" @ONLY)
target_include_directories(iapssh_ansible PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# And the script that runs before gcloud.
file(READ gcloud/start_script.py start_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS gcloud/start_script.py)
file(CONFIGURE OUTPUT generated/start_script.py.inc CONTENT "R\"python(@start_script@)python\"" @ONLY)
target_include_directories(iapssh_gcloud PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
