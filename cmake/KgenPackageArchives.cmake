# cpack: a tarball, and a .deb where dpkg is installed.

set(CPACK_PACKAGE_CONTACT "The kgen developers" CACHE STRING "The maintainer that packages name")
set(CPACK_PACKAGE_VENDOR kgen)
set(CPACK_PACKAGE_DESCRIPTION
    "A .kspec file becomes type-specialised CUDA and CPU functions, which link\nagainst a small stream-ordered runtime.")
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/" "/__pycache__/")

set(CPACK_GENERATOR TGZ)
find_program(KGEN_DPKG dpkg)
if(KGEN_DPKG)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS m4)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, cmake (>= 3.25) | pkg-config")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
if(NOT CMAKE_CROSSCOMPILING)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # dpkg would name this machine's architecture, and knows only this machine's libraries.
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libc6")
endif()

include(CPack)
