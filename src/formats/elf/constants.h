// <elf.h>, and the constants that it lacks before glibc 2.36.
#pragma once

#include <elf.h>

#ifndef SHT_RELR
#define SHT_RELR 19
#define DT_RELRSZ 35
#define DT_RELR 36
#define DT_RELRENT 37
#endif
