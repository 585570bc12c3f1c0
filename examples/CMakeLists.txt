add_executable(fieldbus fieldbus.cc)
target_link_libraries(fieldbus PRIVATE latescope::latescope Threads::Threads)

add_executable(storage storage.cc)
target_link_libraries(storage PRIVATE latescope::latescope)
