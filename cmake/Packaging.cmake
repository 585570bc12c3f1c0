# cmake --install, and the .deb that cpack makes.
include(CMakePackageConfigHelpers)

install(TARGETS latescope)
install(TARGETS markers EXPORT latescope)
install(FILES include/latescope.h TYPE INCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/latescope)
install(EXPORT latescope NAMESPACE latescope:: FILE latescope-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(latescope-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/latescope-config-version.cmake DESTINATION ${package_dir})

# Paths are relative to the .pc file, so that it is right under any --prefix.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/latescope.pc.in latescope.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/latescope.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Latescope authors")
set(CPACK_PACKAGE_DESCRIPTION "The latescope command, and the library for a program's own markers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
