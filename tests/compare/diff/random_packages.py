"""Makes pairs of small packages, and installs and runs both sides with the real tools.

Usage: random_packages.py KIND SEED COUNT

B is A after some harmless changes and, in two pairs of three, one risky change, which may or may not show. Prints a
line for each pair: its two files, whether a change was risky, whether they behave alike, and the changes' names.
"""

import bz2
import copy
import gzip
import importlib.util
import io
import lzma
import marshal
import random
import struct
import subprocess
import sys
import tarfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

PYTHON = f"{sys.executable} -I -S -B"
ROOT, DAEMON, ANN, BEN = (0, "root"), (1, "daemon"), (1000, "ann"), (1001, "ben")
SOURCE = "lib/policy.py"
BYTECODE = f"lib/__pycache__/policy.{sys.implementation.cache_tag}.pyc"
CODECS: dict[str, Callable[[bytes], bytes]] = {
    "": lambda data: data,
    ".gz": lambda data: gzip.compress(data, mtime=0),
    ".xz": lambda data: lzma.compress(data, preset=0),
    ".bz2": bz2.compress,
}
OBJECTS = {
    "plain1": "int one(void) { return 1; }",
    "plain2": "int two(void) { return 2; }",
    "caller": "int start2(void); int three(void) { return start2(); }",
    "start1": '__attribute__((constructor)) static void s(void) { puts("1"); } int start1(void) { return 0; }',
    "start2": '__attribute__((constructor)) static void s(void) { puts("2"); } int start2(void) { return 0; }',
    "weak1": "__attribute__((weak)) int level = 1; int weak1(void) { return level; }",
    "weak2": "__attribute__((weak)) int level = 2; int weak2(void) { return level; }",
    "row1": '__attribute__((section("rows"), used)) static int r = 1; int row1(void) { return 0; }',
    "row2": '__attribute__((section("rows"), used)) static int r = 2; int row2(void) { return 0; }',
}

chance = random.Random()


@dataclass
class Member:
    name: str
    mode: int
    content: bytes | None = None  # None for a folder.
    owner: tuple[int, str] = ROOT
    time: int = 1700000000
    method: int = zipfile.ZIP_DEFLATED


@dataclass
class Package:
    members: list[Member]
    codec: str = ".gz"
    dialect: int = tarfile.GNU_FORMAT
    frames: int = 1
    comment: bytes = b""
    pax: dict[str, str] = field(default_factory=dict)
    compiled_at: int = 1700000000
    checks_hash: bool = False
    objects: list[str] = field(default_factory=list)

    def files(self) -> list[Member]:
        return [member for member in self.members if member.content is not None]

    def find(self, name: str) -> Member:
        return next(member for member in self.members if member.name == name)


def run(command: str) -> str:
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False)
    return f"{done.returncode} {done.stdout.decode()}"


def any_package() -> Package:
    members = [Member(name, 0o755) for name in ("etc", "lib", "lib/__pycache__")]
    members += [Member(f"etc/{n}.conf", 0o644, b"port %d\n" % n) for n in range(chance.randint(2, 4))]
    members += [
        Member("etc/key", chance.choice([0o600, 0o644]), b"secret\n"),
        Member("__main__.py", 0o644, b"print('started')\n"),
        Member(SOURCE, 0o644, b"CHECKS = 1\n"),
        Member(BYTECODE, 0o644, b""),
    ]
    packer = chance.choice([ROOT, ANN])
    for member in members:
        member.owner = packer
    objects = ["plain1", "plain2", *chance.sample(sorted(set(OBJECTS) - {"plain1", "plain2", "caller"}), 2)]
    objects += ["caller"] if "start2" in objects else []
    return Package(members, chance.choice(list(CODECS)), checks_hash=chance.random() < 0.25, objects=objects)


# ---- Changes


def later(package: Package) -> None:
    delay = 2 * chance.randint(1, 10**6)
    package.compiled_at += delay
    for member in package.members:
        member.time += delay


def other_packer(package: Package) -> None:
    for member in package.members:
        member.owner = BEN if member.owner == ANN else member.owner


def files_shuffled(package: Package) -> None:
    files = package.files()
    chance.shuffle(files)
    package.members = [member for member in package.members if member.content is None] + files


def other_codec(package: Package) -> None:
    package.codec = chance.choice(list(CODECS))


def other_dialect(package: Package) -> None:
    package.dialect = tarfile.USTAR_FORMAT


def stored(package: Package) -> None:
    chance.choice(package.files()).method = zipfile.ZIP_STORED


def commented(package: Package) -> None:
    package.comment = b"packed on Tuesday"


def edited(package: Package) -> None:
    chance.choice([package.find("etc/0.conf"), package.find("__main__.py")]).content = b"print('edited')\n"


def all_shuffled(package: Package) -> None:
    chance.shuffle(package.members)
    chance.shuffle(package.objects)


def key_given_away(package: Package) -> None:
    package.find("etc/key").owner = DAEMON


def all_given_away(package: Package) -> None:
    for member in package.members:
        member.owner = DAEMON


def source_touched(package: Package) -> None:
    package.find(SOURCE).time += 2


def compiled_later(package: Package) -> None:
    package.compiled_at += 2


def other_invalidation(package: Package) -> None:
    package.checks_hash = not package.checks_hash


def pax_headers(package: Package) -> None:
    package.dialect, package.pax = tarfile.PAX_FORMAT, {"atime": "1"}


def two_frames(package: Package) -> None:
    package.frames = 2


def rare_method(package: Package) -> None:
    package.find("__main__.py").method = chance.choice([zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])


# ---- Packing


def bytecode(package: Package) -> bytes:
    """It was compiled before the source was patched, so running it shows."""
    old = b"CHECKS = 0\n"
    stamp = struct.pack("<III", 0, package.compiled_at, len(old))
    if package.checks_hash:
        stamp = struct.pack("<I", 3) + importlib.util.source_hash(old)
    return importlib.util.MAGIC_NUMBER + stamp + marshal.dumps(compile(old, "policy.py", "exec"))


def tarball(package: Package) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=package.dialect) as archive:
        for member in package.members:
            content = bytecode(package) if member.name == BYTECODE else member.content or b""
            info = tarfile.TarInfo("./" + member.name)
            info.type = tarfile.DIRTYPE if member.content is None else tarfile.REGTYPE
            info.mode, info.mtime, info.size, info.pax_headers = member.mode, member.time, len(content), package.pax
            info.uid, info.uname = info.gid, info.gname = member.owner
            archive.addfile(info, io.BytesIO(content))
    plain = out.getvalue()
    return b"".join(map(CODECS[package.codec], [plain] if package.frames == 1 else [plain[:1024], plain[1024:]]))


def pack_tar(package: Package, stem: str) -> str:
    name = f"{stem}.tar{package.codec}"
    Path(name).write_bytes(tarball(package))
    return name


def pack_deb(package: Package, stem: str) -> str:
    control = b"Package: demo\nVersion: 1\nArchitecture: all\nMaintainer: binsmith\nDescription: demo\n"
    parts = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": tarball(Package([Member("control", 0o644, control)])),
        f"data.tar{package.codec}": tarball(package),
    }
    with open(f"{stem}.deb", "wb") as out:
        out.write(b"!<arch>\n")
        for name, content in parts.items():
            out.write(f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(content):<10}`\n".encode())
            out.write(content + b"\n" * (len(content) % 2))
    return f"{stem}.deb"


def pack_zip(package: Package, stem: str) -> str:
    with zipfile.ZipFile(f"{stem}.pyz", "w") as archive:
        archive.comment = package.comment
        for member in package.files():
            info = zipfile.ZipInfo(member.name, time.gmtime(member.time)[:6])
            info.external_attr = member.mode << 16
            content = bytecode(package) if member.name == BYTECODE else member.content or b""
            archive.writestr(info, content, member.method)
    return f"{stem}.pyz"


def pack_library(package: Package, stem: str) -> str:
    for name in package.objects:
        if not Path(f"{name}.o").exists():
            source = f"int puts(const char*); {OBJECTS[name]}"
            subprocess.run(["gcc", "-xc", "-c", "-", "-o", f"{name}.o"], input=source.encode(), check=True)
    files = " ".join(f"{name}.o" for name in package.objects)
    subprocess.run(f"touch -d @{package.compiled_at} {files}; ar rcU {stem}.a {files}", shell=True, check=True)
    return f"{stem}.a"


# ---- Using


def unpacked(folder: str) -> str:
    tree = [
        (str(path.relative_to(folder)), path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in sorted(Path(folder).rglob("*"))
        if path.suffix != ".pyc" and "var" not in path.parts
    ]
    script = f"import sys; sys.path.insert(0, '{folder}/lib'); import policy; print(policy.CHECKS)"
    return repr(tree) + run(f'{PYTHON} -c "{script}"')


def daemon_may(right: str, listing: str) -> str:
    """From what `tar -tv` prints, as only root can unpack with owners."""
    rows = [line.split() for line in run(listing).partition(" ")[2].splitlines()]
    rights = {row[-1]: row[0][:4] if row[1].startswith("daemon/") else row[0][7:] for row in rows}
    return repr(sorted(name for name in rights if right in rights[name]))


def use_tar(name: str) -> str:
    status = run(f"mkdir {name}.d && tar -C {name}.d --no-same-owner -xpf {name}")
    return status + unpacked(f"{name}.d") + daemon_may("r", f"tar -tvf {name}")


def use_deb(name: str) -> str:
    # dpkg can give files away only as root, and is told to go on if it cannot.
    status = run(
        f"mkdir -p {name}.d/var/lib/dpkg/updates && touch {name}.d/var/lib/dpkg/status && PATH=$PATH:/usr/sbin:/sbin "
        f"dpkg --root=$PWD/{name}.d --log=/dev/null --force-not-root,unsafe-io --unpack {name} >/dev/null"
    )
    return status + unpacked(f"{name}.d") + "".join(daemon_may(right, f"dpkg-deb -c {name}") for right in "rw")


def use_zip(name: str) -> str:
    return run(f"{PYTHON} {name}") + run(f"TZ=UTC unzip -q {name} -d {name}.d") + unpacked(f"{name}.d")


def use_library(name: str) -> str:
    if not Path("main.o").exists():
        source = r"""int printf(const char*, ...);
            extern int __start_rows[] __attribute__((weak)), level __attribute__((weak));
            int main(void) { printf("%d %d", __start_rows ? *__start_rows : 0, &level ? level : 0); }"""
        subprocess.run(["gcc", "-xc", "-c", "-", "-o", "main.o"], input=source.encode(), check=True)
    wanted = " ".join(f"-u {symbol}" for symbol in ["one", "two", "three", *OBJECTS])
    return run(f"gcc {wanted} main.o {name} -o {name}.run && ./{name}.run")


Change = Callable[[Package], None]
IN_TARBALLS: list[Change] = [later, other_packer, files_shuffled, other_codec, other_dialect]
TO_BYTECODE: list[Change] = [source_touched, compiled_later, other_invalidation]
TO_TARBALLS: list[Change] = [edited, all_shuffled, key_given_away, all_given_away, pax_headers, two_frames]

# How to pack and to use each kind, its harmless changes, and its risky ones.
KINDS: dict[str, tuple[Callable[[Package, str], str], Callable[[str], str], list[Change], list[Change]]] = {
    "tar": (pack_tar, use_tar, IN_TARBALLS, TO_TARBALLS + TO_BYTECODE),
    "deb": (pack_deb, use_deb, [later, files_shuffled, other_codec, other_dialect], TO_TARBALLS + TO_BYTECODE),
    "zip": (pack_zip, use_zip, [later, all_shuffled, stored, commented], [edited, rare_method, *TO_BYTECODE]),
    "library": (pack_library, use_library, [later], [all_shuffled]),
}


def main() -> None:
    pack, use, harmless, risky = KINDS[sys.argv[1]]
    chance.seed(sys.argv[1] + sys.argv[2])
    for number in range(int(sys.argv[3])):
        a = any_package()
        b = copy.deepcopy(a)
        changes = chance.sample(harmless, chance.randint(1, min(3, len(harmless))))
        is_risky = number % 3 != 0
        changes += [risky[(number - number // 3) % len(risky)]] if is_risky else []
        for change in changes:
            change(b)
        names = pack(a, f"a{number}"), pack(b, f"b{number}")
        behaviours = use(names[0]), use(names[1])
        if not behaviours[0].startswith("0 "):
            sys.exit(f"{names[0]} does not work to begin with: {behaviours[0]}")
        outcome = "alike" if behaviours[0] == behaviours[1] else "unlike"
        print(*names, "risky" if is_risky else "harmless", outcome, ",".join(change.__name__ for change in changes))


main()
