# layer(NAME [USES layers...] [LIBRARIES libraries...]) makes the target ls_NAME from the folder
# src/NAME. Its files may include those of the layers that it uses, directly or through others;
# the build fails on any other include. Tests beside the code are not part of the layer.
function(layer name)
  cmake_parse_arguments(ARG "" "" "USES;LIBRARIES" ${ARGN})
  set(allowed ${name})
  foreach(used IN LISTS ARG_USES)
    get_property(through GLOBAL PROPERTY layer_allows_${used})
    list(APPEND allowed ${through})
  endforeach()
  set_property(GLOBAL PROPERTY layer_allows_${name} ${allowed})

  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.c ${folder}/*.cc)
  list(FILTER files EXCLUDE REGEX "_test\\.cc$")
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${name}.includes-checked)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DALLOWED=${allowed}" -P
            ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake
    COMMENT "Checking the includes of ${name}"
    VERBATIM)

  list(FILTER files INCLUDE REGEX "\\.cc$")
  if(files)
    add_library(ls_${name} STATIC ${files} ${stamp})
    set(scope PUBLIC)
  else()
    add_library(ls_${name} INTERFACE ${stamp})
    set(scope INTERFACE)
  endif()
  list(TRANSFORM ARG_USES PREPEND ls_)
  target_link_libraries(ls_${name} ${scope} ${ARG_USES} ${ARG_LIBRARIES})
  target_include_directories(ls_${name} ${scope} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
endfunction()
