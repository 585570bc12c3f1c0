add_executable(puppet puppet.cc)
target_link_libraries(puppet PRIVATE latescope::latescope Threads::Threads)

add_library(plugin MODULE plugin.cc)
target_link_libraries(plugin PRIVATE latescope::latescope)
add_executable(plugin_host plugin_host.cc)
add_dependencies(plugin_host plugin)
