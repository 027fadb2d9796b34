"""Checks, without running it, that a rewritten x86-64 file differs from its original only in code that nothing loads.

Usage: check_patches.py ORIGINAL REWRITTEN

It shares nothing with the rewriter: binutils read the file. Each fault is printed, and makes the status 1.
"""
import bisect
import re
import subprocess
import sys
from collections.abc import Iterator

Range = tuple[int, int]
Instruction = tuple[int, str]

LONGEST_PATCH = 9  # endbr64, and a jump.
SIZES = {"WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
HEX = "([0-9a-f]+)"


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def code_sections(path: str) -> dict[int, bytes]:
    with open(path, "rb") as file:
        content = file.read()
    rows = re.findall(rf"PROGBITS +{HEX} {HEX} {HEX} \w+ +W?AX", output("readelf", "-SW", path))
    return {int(at, 16): content[int(offset, 16):][:int(size, 16)] for at, offset, size in rows}


def changed_bytes(original: str, rewritten: str) -> list[int]:
    new = code_sections(rewritten)
    return [start + at for start, old in sorted(code_sections(original).items())
            for at, (before, after) in enumerate(zip(old, new[start], strict=True)) if before != after]


def access_size(text: str) -> int:
    size = re.search(r"(\w+) (?:PTR|BCST)", text)
    return SIZES.get(size[1], 1) if size else 1


def loads(code: list[Instruction]) -> Iterator[tuple[int, Range]]:
    """What each instruction loads from a fixed address, or from a base that one shortly before it took."""
    for index, (at, text) in enumerate(code):
        target = re.search(rf"\[rip\+.*# (?:0x)?{HEX}", text)
        if not target or "nop" in text:
            continue
        address = int(target[1], 16)
        base = re.match(r"lea +(r\w+),", text)
        if not base:
            yield at, (address, address + access_size(text))
            continue
        low_half = "e" + base[1][1:] if base[1][1].isalpha() else base[1] + "d"
        for user, later in code[index + 1:index + 200]:
            use = re.search(rf"\[{base[1]}(?:\+\w+\*\d)?([-+]0x[0-9a-f]+)?\]", later)
            if use and not re.match(r"lea|.*nop", later):
                start = address + int(use[1] or "0", 16)
                yield user, (start, start + access_size(later))
            if re.search(rf"^\w+ +({base[1]}|{low_half})(,|$)|\b(call|jmp|ret|ud2)", later):
                break


def declared_code(path: str, code: list[Instruction]) -> list[Range]:
    """Unwind entries and functions' symbols, and the first bytes of what is called directly or by the loader."""
    frames = output("readelf", "--debug-dump=frames,no-follow-links", path)
    ranges = [(int(begin, 16), int(end, 16)) for begin, end in re.findall(rf"FDE .* pc={HEX}\.\.{HEX}", frames)]
    tables = output("readelf", "-hsdrSW", path)
    for at, size in re.findall(rf": {HEX} +(\w+) I?FUNC", tables):
        ranges.append((int(at, 16), int(at, 16) + int(size, 0)))
    starts = re.findall(rf"(?:\(INIT\)|\(FINI\)|Entry point address:|\.(?:init|fini) +PROGBITS) +(?:0x)?{HEX}", tables)
    starts += [match[1] for _, text in code if (match := re.match(rf"(?:\w+ +)?(?:call|j\w+) +(?:0x)?{HEX}\b", text))]
    entries = [int(start, 16) for start in starts]
    with open(path, "rb") as file:
        content = file.read()
    relocated = {int(at, 16): int(to, 16) for at, to in re.findall(rf"{HEX} +\w+ R_X86_64_RELATIVE +{HEX}", tables)}
    for at, offset, size in re.findall(rf"(?:INIT|FINI)_ARRAY +{HEX} {HEX} {HEX}", tables):
        for step in range(0, int(size, 16), 8):
            stored = int.from_bytes(content[int(offset, 16) + step:][:8], "little")
            entries.append(relocated.get(int(at, 16) + step, stored))
    return ranges + [(entry, entry) for entry in entries]


def faults(original: str, rewritten: str) -> Iterator[str]:
    changed = changed_bytes(original, rewritten)
    listing = output("objdump", "-d", "-Mintel", "--no-show-raw-insn", original)
    code = [(int(at, 16), text) for at, text in re.findall(rf"^ +{HEX}:\t(.*)$", listing, re.MULTILINE)]

    def within(extent: Range) -> list[int]:
        return changed[bisect.bisect_left(changed, extent[0]):bisect.bisect_left(changed, extent[1])]

    for at, extent in loads(code):
        if hit := within(extent):
            yield f"the instruction at {at:#x} loads {hit[0]:#x}, which was changed"
    # A patch may run on into the padding after a short function.
    excused = {at for begin, end in declared_code(original, code) for at in within((begin, end + LONGEST_PATCH))}
    for at in changed:
        if at not in excused:
            yield f"{at:#x} was changed, and nothing shows it to be code"
            excused.update(range(at, at + LONGEST_PATCH))


if __name__ == "__main__":
    found = list(faults(*sys.argv[1:3]))
    sys.stdout.writelines(line + "\n" for line in found)
    sys.exit(bool(found))
