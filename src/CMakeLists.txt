# The layers, lowest first. docs/architecture.md says what each is for.
layer(base LIBRARIES fmt::fmt absl::flat_hash_map absl::strings absl::time ${UNISTRING})
layer(abi)
layer(bpf USES base abi)
layer(agent USES abi)
layer(trace USES base abi LIBRARIES PkgConfig::ZSTD PkgConfig::XXHASH Threads::Threads)
layer(symbols USES base LIBRARIES PkgConfig::LIBDW PkgConfig::RE2 ${IBERTY})
layer(capture USES bpf trace symbols LIBRARIES PkgConfig::LIBBPF PkgConfig::SECCOMP Threads::Threads)
layer(import USES trace symbols LIBRARIES PkgConfig::TRACECMD)
layer(model USES trace)
layer(analysis USES model)
layer(report USES analysis LIBRARIES nlohmann_json::nlohmann_json)
layer(export USES analysis LIBRARIES PkgConfig::SQLITE PkgConfig::ZLIB)
layer(cli USES capture import report export LIBRARIES CLI11::CLI11)

# Each event passes through several files of these, which must be inlined into each other.
set_target_properties(ls_model ls_analysis PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

target_compile_definitions(ls_base PUBLIC LATESCOPE_VERSION="${PROJECT_VERSION}")

# The kernel programs. They declare what they read of the kernel, so any machine can build them.
find_program(BPF_CLANG NAMES clang-16 clang REQUIRED)
foreach(programs recorder census)
  foreach(variant plain casting)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${programs}-${variant}.bpf.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter
              $<$<BOOL:${LATESCOPE_WERROR}>:-Werror> -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
              -DCAN_CAST=$<STREQUAL:${variant},casting> -I${CMAKE_CURRENT_SOURCE_DIR}
              -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -MD -MF ${object}.d
              -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/${programs}.bpf.c -o ${object}
      DEPENDS bpf/${programs}.bpf.c
      DEPFILE ${object}.d
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND bpf_objects ${object})
  endforeach()
endforeach()
target_sources(ls_bpf PRIVATE ${bpf_objects})
set_source_files_properties(${bpf_objects} PROPERTIES HEADER_FILE_ONLY ON)
set_source_files_properties(bpf/object.cc PROPERTIES OBJECT_DEPENDS "${bpf_objects}"
                            COMPILE_DEFINITIONS BPF_OBJECTS="${CMAKE_CURRENT_BINARY_DIR}")

# The flame graph's page.
find_program(ESBUILD esbuild REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(flame_script ${CMAKE_CURRENT_BINARY_DIR}/flame.js)
file(GLOB web_sources CONFIGURE_DEPENDS ${web}/*.ts)
add_custom_command(
  OUTPUT ${flame_script}
  COMMAND ${ESBUILD} ${web}/flame.ts --bundle --minify --log-level=warning --outfile=${flame_script}
  DEPENDS ${web_sources}
  VERBATIM)
set_source_files_properties(report/flame_pictures.cc PROPERTIES
                            OBJECT_DEPENDS "${flame_script};${web}/flame.html"
                            COMPILE_DEFINITIONS "FLAME_SCRIPT=\"${flame_script}\";FLAME_PAGE=\"${web}/flame.html\"")

set_source_files_properties(report/statistics_page.cc PROPERTIES OBJECT_DEPENDS ${web}/statistics.html
                            COMPILE_DEFINITIONS "STATISTICS_PAGE=\"${web}/statistics.html\"")

add_executable(latescope $<TARGET_OBJECTS:ls_cli>)
target_link_libraries(latescope PRIVATE ls_cli)
set_target_properties(latescope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The marker library needs libc alone. It is never unloaded: other threads may be inside it, and
# its region must outlive any plugin that brought it in.
set_target_properties(ls_agent PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_options(ls_agent PRIVATE -fno-exceptions -fno-rtti)
add_library(markers SHARED $<TARGET_OBJECTS:ls_agent>)
add_library(latescope::latescope ALIAS markers)
target_include_directories(markers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(markers PRIVATE LINKER:-z,nodelete)
set_target_properties(markers PROPERTIES OUTPUT_NAME latescope EXPORT_NAME latescope
                      LINKER_LANGUAGE C VERSION ${PROJECT_VERSION} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
