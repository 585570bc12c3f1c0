add_library(corpus STATIC stage.cc scenarios.cc cpu_faults.cc wait_faults.cc)
target_link_libraries(corpus PUBLIC test_support latescope::latescope Threads::Threads)

add_executable(planted planted.cc)
target_link_libraries(planted PRIVATE corpus)
