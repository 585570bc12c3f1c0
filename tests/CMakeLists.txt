if(LATESCOPE_FUZZ)
  add_executable(fuzz_reader fuzz_reader.cc)
  target_link_libraries(fuzz_reader PRIVATE test_support)
  target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer)
  return()
endif()
# So that the ordinary build and the lints keep it in order.
add_library(fuzz_reader OBJECT fuzz_reader.cc)
target_link_libraries(fuzz_reader PRIVATE test_support)

find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
include(GoogleTest)

# Most of a test's compile time goes to library headers and to optimising.
function(test_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main)
endfunction()

# These need no privilege and no particular kernel.
file(GLOB unit_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/*_test.cc)
test_program(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE corpus ls_capture ${RAPIDCHECK})
add_dependencies(unit_tests latescope stack_programs)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

add_subdirectory(programs)
file(GLOB live_sources CONFIGURE_DEPENDS live/*.cc)
test_program(live_tests ${live_sources})
target_link_libraries(live_tests PRIVATE corpus PkgConfig::LIBBPF)
add_dependencies(live_tests latescope planted puppet plugin_host caller fieldbus storage stack_programs)
gtest_discover_tests(live_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)

add_test(NAME Guest.LiveTests COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guest/run
                                      ${PROJECT_BINARY_DIR}/guest $<TARGET_FILE:live_tests>)
# Each kernel has a verifier, and a way of throttling, of its own.
add_test(NAME Guest.NewerKernel
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guest/run ${PROJECT_BINARY_DIR}/guest-newer
                 $<TARGET_FILE:live_tests>
                 --gtest_filter=*Nmi*:Calls.Follow*:Cache.Equals*:Tasks.*:Storage.Writeback*:*/deadlock:*/membarrier_sibling:*/over_quota:*/slow_upstream)
set_tests_properties(Guest.NewerKernel PROPERTIES SKIP_REGULAR_EXPRESSION "has no kernel")
add_test(NAME Build.RefusesIncludesAgainstTheLayers
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh ${PROJECT_SOURCE_DIR})
add_test(NAME Build.InstallsAndPackages
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${PROJECT_BINARY_DIR})
