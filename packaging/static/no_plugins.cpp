// glibc looks up users and hosts with plug-ins, and libdw loads one to download debug files. On another system they
// would be another glibc's, and could crash a static program. binsmith needs none of it, so here each finds nothing.
#include <netdb.h>
#include <pwd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these.
extern "C" {

void* __wrap_dlopen(const char*, int) { return nullptr; }
int __wrap_getaddrinfo(const char*, const char*, const addrinfo*, addrinfo**) { return EAI_FAIL; }
hostent* __wrap_gethostbyname(const char*) { return nullptr; }

int __wrap_getpwnam_r(const char*, passwd*, char*, size_t, passwd** found) {
  *found = nullptr;
  return 0;
}

int __wrap_getpwuid_r(uid_t, passwd*, char*, size_t, passwd** found) {
  *found = nullptr;
  return 0;
}
}
// NOLINTEND(bugprone-reserved-identifier)
