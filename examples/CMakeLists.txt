add_executable(fieldbus fieldbus.cc)
target_link_libraries(fieldbus PRIVATE latescope::latescope Threads::Threads)
