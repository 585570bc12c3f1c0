add_library(test_support STATIC process.cc servers.cc cgroup.cc postgres.cc story.cc)
target_include_directories(test_support PUBLIC ..)
target_link_libraries(test_support PUBLIC ls_report ls_export ls_import)
