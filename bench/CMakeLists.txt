pkg_check_modules(LTTNG REQUIRED IMPORTED_TARGET lttng-ust)

add_executable(marker_loop marker_loop.cc)
target_include_directories(marker_loop PRIVATE .)
target_link_libraries(marker_loop PRIVATE latescope::latescope PkgConfig::LTTNG)

add_executable(bench main.cc figures.cc tracers.cc loads.cc overhead.cc markers.cc files.cc
                     stacks.cc chains.cc scorecard.cc calls.cc census.cc)
target_link_libraries(bench PRIVATE corpus PkgConfig::LIBBPF Threads::Threads)
add_dependencies(bench latescope marker_loop fieldbus planted caller)
