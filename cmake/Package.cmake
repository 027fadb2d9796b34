# What is installed. `cmake --install` takes the usual program, and the packages take the portable one in its place.
install(TARGETS binsmith COMPONENT usual)
install(TARGETS portable COMPONENT portable EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_BINARY_DIR}/portable/NOTICES TYPE DOC COMPONENT portable EXCLUDE_FROM_ALL)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples/cluster DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples USE_SOURCE_PERMISSIONS)
install(FILES CHANGELOG.md CONTRIBUTING.md README.md SECURITY.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# binsmith describes itself, so the pages and completions cannot fall behind its options.
function(binsmith_install_descriptions target)
  install(CODE "set(binsmith ${CMAKE_CROSSCOMPILING_EMULATOR} \"$<TARGET_FILE:${target}>\")
    set(share \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATAROOTDIR}\")
    include(\"${PROJECT_SOURCE_DIR}/cmake/InstallDescriptions.cmake\")" ${ARGN})
endfunction()
binsmith_install_descriptions(binsmith COMPONENT usual)
binsmith_install_descriptions(portable COMPONENT portable EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB RPM TGZ)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} binsmith Unspecified / ${PROJECT_BINARY_DIR} binsmith portable /)
set(CPACK_PACKAGE_CONTACT "The binsmith project")
set(CPACK_PACKAGE_VENDOR "The binsmith project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tools for people who build and ship native Linux code")
set(CPACK_PACKAGE_DESCRIPTION "Says why two builds differ, why a command failed, what runs in a binary and what a
fuzz harness misses. Includes a tracing JIT library for interpreters.")
set(CPACK_PACKAGE_FILE_NAME binsmith-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

set(debian_name_of_x86_64 amd64)
set(debian_name_of_aarch64 arm64)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${debian_name_of_${CMAKE_SYSTEM_PROCESSOR}})

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_PACKAGE_LICENSE "MIT AND Apache-2.0 WITH LLVM-exception AND LGPL-2.1-or-later AND LGPL-3.0-or-later")
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
# rpmbuild would strip the files again, with the tools of the wrong machine.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
# The system owns these folders.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/man /usr/share/man/man1 /usr/lib/pkgconfig)
include(CPack)
