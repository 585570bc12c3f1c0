add_library(corpus STATIC stage.cc scenarios.cc cpu_faults.cc interrupt_faults.cc limit_faults.cc
                          lock_faults.cc message_faults.cc healthy_controls.cc stories.cc)
# Most of the compile time goes to the headers.
set_target_properties(corpus PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(corpus PUBLIC test_support latescope::latescope Threads::Threads)

add_executable(planted planted.cc)
target_link_libraries(planted PRIVATE corpus)

add_executable(caller caller.cc)
target_link_libraries(caller PRIVATE Threads::Threads)
