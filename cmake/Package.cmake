# What is installed beside the JIT library, and the .deb and tarball that hold all of it.
install(TARGETS binsmith)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples/cluster DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples USE_SOURCE_PERMISSIONS)
install(FILES CHANGELOG.md README.md SECURITY.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# binsmith describes itself, so the pages and completions cannot fall behind its options.
install(CODE "set(binsmith \"$<TARGET_FILE:binsmith>\")")
install(CODE "set(share \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATAROOTDIR}\")")
install(SCRIPT cmake/InstallDescriptions.cmake)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The binsmith project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tools for people who build and ship native Linux code")
set(CPACK_PACKAGE_DESCRIPTION "Says why two builds differ, why a command failed, what runs in a binary and what a
fuzz harness misses. Includes a tracing JIT library for interpreters.")
set(CPACK_PACKAGE_FILE_NAME binsmith-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Only the static JIT library needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libzydis-dev")
include(CPack)
