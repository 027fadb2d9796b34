# Writes the man pages and shell completions under ${share}, by asking ${binsmith}.
function(describe file)
  get_filename_component(folder "${share}/${file}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND ${binsmith} ${ARGN} OUTPUT_FILE "${share}/${file}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "${share}/${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
endfunction()

describe(bash-completion/completions/binsmith completion bash)
describe(fish/vendor_completions.d/binsmith.fish completion fish)
# Debian's zsh searches only the one under /usr, and only the other under /usr/local.
if(CMAKE_INSTALL_PREFIX MATCHES "/usr$")
  describe(zsh/vendor-completions/_binsmith completion zsh)
else()
  describe(zsh/site-functions/_binsmith completion zsh)
endif()

describe(man/man1/binsmith.1 man)
execute_process(COMMAND ${binsmith} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n  [a-z]+" commands "${help}")
foreach(command ${commands})
  string(STRIP "${command}" command)
  describe(man/man1/binsmith-${command}.1 man ${command})
endforeach()
