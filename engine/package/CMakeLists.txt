# What a user of the library gets: headers, files for CMake and pkg-config, and an archive.
set(device_headers ${PROJECT_SOURCE_DIR}/kernels/device)
target_include_directories(halfnn INTERFACE $<BUILD_INTERFACE:${device_headers}>)
if(NOT HALFNN_INSTALL)
  return()
endif()

install(TARGETS halfnn EXPORT halfnn)
install(DIRECTORY ../include/halfnn ${device_headers}/halfnn TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/halfnn)
write_basic_package_version_file(halfnn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT halfnn NAMESPACE halfnn:: FILE halfnn-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/halfnn-config-version.cmake DESTINATION ${package_dir})

# The paths in the file are relative to it, so that the installed tree can be moved.
function(install_pkg_config name library description)
  file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
install_pkg_config(halfnn halfnn "${PROJECT_DESCRIPTION}")
if(HALFNN_TOOLS)
  install_pkg_config(halfnn-datasets halfnn_datasets "Readers and writers of vector files")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
