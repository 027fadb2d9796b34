// libarchive and libxml2 ask the system about character sets. A static program cannot use the answers: glibc's locales
// and converters are files that belong to another glibc, or are not there, and ICU's tables would add 30 MB. So here
// the only set is UTF-8. Both libraries convert UTF-16 by themselves, which covers the names in 7z, Joliet, RAR and
// xar.
#include <iconv.h>
#include <langinfo.h>
#include <unicode/ucnv.h>

#include <cerrno>

// NOLINTBEGIN(bugprone-reserved-identifier,performance-no-int-to-ptr): the linker and POSIX choose these.
extern "C" {

char* __real_nl_langinfo(nl_item item);
char* __wrap_nl_langinfo(nl_item item) {
  return item == CODESET ? const_cast<char*>("UTF-8") : __real_nl_langinfo(item);
}

iconv_t __wrap_iconv_open(const char* /*to*/, const char* /*from*/) {
  errno = EINVAL;
  return reinterpret_cast<iconv_t>(-1);
}
}
// NOLINTEND(bugprone-reserved-identifier,performance-no-int-to-ptr)

UConverter* ucnv_open(const char* /*name*/, UErrorCode* error) {
  *error = U_FILE_ACCESS_ERROR;
  return nullptr;
}

// libxml2 names these too, and has no converter to call them with.
void ucnv_close(UConverter*) {}
void ucnv_setToUCallBack(UConverter*, UConverterToUCallback, const void*, UConverterToUCallback*, const void**,
                         UErrorCode*) {}
void ucnv_setFromUCallBack(UConverter*, UConverterFromUCallback, const void*, UConverterFromUCallback*, const void**,
                           UErrorCode*) {}
void ucnv_convertEx(UConverter*, UConverter*, char**, const char*, const char**, const char*, UChar*, UChar**, UChar**,
                    const UChar*, UBool, UBool, UErrorCode*) {}
void UCNV_TO_U_CALLBACK_STOP(const void*, UConverterToUnicodeArgs*, const char*, int32_t, UConverterCallbackReason,
                             UErrorCode*) {}
void UCNV_FROM_U_CALLBACK_STOP(const void*, UConverterFromUnicodeArgs*, const UChar*, int32_t, UChar32,
                               UConverterCallbackReason, UErrorCode*) {}
