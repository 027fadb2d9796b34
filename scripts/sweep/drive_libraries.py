"""Gives work to libraries that have no program to do it. Usage: drive_libraries.py LIBRARY [FEATURE_TO_AVOID...]"""
import sys
from ctypes import CDLL, addressof, byref, c_size_t, c_void_p, create_string_buffer
from hashlib import md5

DATA = bytes(index * index % 251 for index in range(4096))
SIZE = c_size_t(len(DATA))


def show(*label: object, result: bytes) -> None:
    print(*label, md5(result).hexdigest())


def gcrypt(avoided: list[str]) -> None:
    library = CDLL("libgcrypt.so.20")
    for feature in avoided:
        library.gcry_control(63, feature.encode(), None)  # GCRYCTL_DISABLE_HWF
    library.gcry_check_version(None)
    out = create_string_buffer(len(DATA))
    for digest in (*range(1, 12), *range(301, 330)):
        if library.gcry_md_get_algo_dlen(digest):
            library.gcry_md_hash_buffer(digest, out, DATA, SIZE)
            show("digest", digest, result=out.raw)
    for cipher in (*range(1, 11), *range(301, 320)):
        for mode in range(1, 14):
            handle = c_void_p()
            if library.gcry_cipher_open(byref(handle), cipher, mode, 0):
                continue
            library.gcry_cipher_setkey(handle, DATA[9:], c_size_t(library.gcry_cipher_get_algo_keylen(cipher)))
            block = library.gcry_cipher_get_algo_blklen(cipher)
            library.gcry_cipher_setiv(handle, DATA, c_size_t(8 if block < 16 else 12 if mode == 11 else 16))
            for work in (library.gcry_cipher_encrypt, library.gcry_cipher_decrypt):
                show("cipher", cipher, mode, work(handle, out, SIZE, DATA, SIZE), result=out.raw)


def gnutls(_: list[str]) -> None:
    library = CDLL("libgnutls.so.30")
    out = create_string_buffer(len(DATA))
    source = create_string_buffer(DATA)

    def datum(size: int) -> object:
        return (c_void_p * 2)(addressof(source), size)

    for digest in range(2, 18):
        show("digest", digest, library.gnutls_hash_fast(digest, DATA, SIZE, out), result=out.raw)
    for cipher in range(2, 42):
        handle = c_void_p()
        key, nonce = library.gnutls_cipher_get_key_size(cipher), library.gnutls_cipher_get_iv_size(cipher)
        if key and not library.gnutls_cipher_init(byref(handle), cipher, datum(key), datum(nonce)):
            show("cipher", cipher, library.gnutls_cipher_encrypt2(handle, DATA, SIZE, out, SIZE), result=out.raw)


def gmp(_: list[str]) -> None:
    library = CDLL("libgmp.so.10")
    x, y, z = (create_string_buffer(16) for _ in range(3))
    text = create_string_buffer(1 << 20)
    for number in (x, y, z):
        library["__gmpz_init"](number)
    for size in (30, 300, 3000, 30000):
        library["__gmpz_fac_ui"](x, size)
        library["__gmpz_fib_ui"](y, 5 * size)
        for operation in ("mul", "tdiv_q", "mod", "gcd", "xor", "sub"):
            library[f"__gmpz_{operation}"](z, x, y)
            library["__gmpz_get_str"](text, 10, z)
            show(operation, size, result=text.value)


if __name__ == "__main__":
    {"gcrypt": gcrypt, "gnutls": gnutls, "gmp": gmp}[sys.argv[1]](sys.argv[2:])
