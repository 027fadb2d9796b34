"""Writes a perf.data file of one process that has mapped a program, with a sample for each argument.

A sample is a link-time address in hexadecimal, and may go on with branches, the latest first: 1139,1150:1139

Usage: perf_data.py PROGRAM SAMPLE...
"""

import struct
import sys

program, *samples = sys.argv[1:]
BASE, PID = 0x550000000000, 7
MMAP2, SAMPLE, IN_USER_SPACE = 10, 9, 2
IP, TID, BRANCH_STACK, ANY_BRANCH = 1, 2, 1 << 11, 8


def record(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, IN_USER_SPACE, 8 + len(body)) + body


with open(program, "rb") as file:
    elf = file.read()
data = b""
for index in range(struct.unpack_from("<H", elf, 56)[0]):
    kind, flags, offset, address, _, size = struct.unpack_from("<IIQQQQ", elf, 64 + 56 * index)
    if kind == 1 and flags & 1:
        skew = address % 4096
        place = struct.pack("<IIQQQ", PID, PID, BASE + address - skew, size + skew, offset - skew)
        data += record(MMAP2, place + bytes(24) + struct.pack("<II", 5, 2) + program.encode() + b"\0")

has_branches = any("," in sample for sample in samples)
for sample in samples:
    address, *branches = sample.split(",")
    body = struct.pack("<QII", BASE + int(address, 16), PID, PID)
    if has_branches:
        body += struct.pack("<Q", len(branches))
    for branch in branches:
        body += struct.pack("<QQQ", *(BASE + int(end, 16) for end in branch.split(":")), 0)
    data += record(SAMPLE, body)

event = bytearray(112 + 16)
struct.pack_into("<IIQQQ", event, 0, 0, 112, 0, 1000, IP | TID | (BRANCH_STACK if has_branches else 0))
struct.pack_into("<Q", event, 72, ANY_BRANCH if has_branches else 0)
header = struct.pack("<8s6Q", b"PERFILE2", 104, len(event), 104, len(event), 104 + len(event), len(data))
sys.stdout.buffer.write(header.ljust(104, b"\0") + event + data)
