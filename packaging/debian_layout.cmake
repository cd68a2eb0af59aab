# Run by cpack on each staged tree, before it is packed.
if(CPACK_GENERATOR STREQUAL DEB)
  set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions) # Debian's zsh searches only there.
  file(RENAME ${share}/doc/cudaplan/LICENSE ${share}/doc/cudaplan/copyright)
  execute_process(COMMAND gzip -9n ${share}/man/man1/cudaplan.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
