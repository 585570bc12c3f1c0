# cmake -DFILES=... -DALLOWED=... -P CheckIncludes.cmake
# Fails if one of FILES includes a project header from a layer that is not in ALLOWED.
cmake_minimum_required(VERSION 3.22)

foreach(file IN LISTS FILES)
  file(STRINGS ${file} lines REGEX "^[ \t]*#[ \t]*include")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "([\"<])(([^/\">]*)[^\">]*)" match "${line}")
    set(header ${CMAKE_MATCH_2})
    set(layer ${CMAKE_MATCH_3})
    # Angle brackets are for other people's headers, but would find ours too.
    if(CMAKE_MATCH_1 STREQUAL "<" AND NOT EXISTS ${CMAKE_CURRENT_LIST_DIR}/../src/${header})
      continue()
    endif()
    if(NOT layer IN_LIST ALLOWED OR header MATCHES "\\.\\./")
      message(SEND_ERROR "${file} includes ${header}, against the layers in src/CMakeLists.txt")
    endif()
  endforeach()
endforeach()
