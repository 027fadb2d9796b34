"""Packs the portable program as a wheel, which pip and uv install as a command. It holds no Python.

Usage: make_wheel.py PORTABLE_FOLDER VERSION MACHINE OUT_FOLDER
"""

import base64
import hashlib
import os
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def main(portable: str, version: str, machine: str, out: str) -> None:
    # A static program asks nothing of the C library, so it has the oldest tags that both machines share.
    platforms = [f"{platform}_{machine}" for platform in ("manylinux2014", "manylinux_2_17", "musllinux_1_1")]
    info = f"binsmith-{version}.dist-info"
    program = f"binsmith-{version}.data/scripts/binsmith"
    metadata = (
        f"Metadata-Version: 2.1\nName: binsmith\nVersion: {version}\n"
        "Summary: Tools for people who build and ship native Linux code\n"
        "License: MIT, with libraries under the licences in NOTICES\nDescription-Content-Type: text/markdown\n\n"
    )
    wheel = "Wheel-Version: 1.0\nGenerator: binsmith\nRoot-Is-Purelib: false\n"
    files = {
        program: Path(portable, "binsmith").read_bytes(),
        f"{info}/licenses/NOTICES": Path(portable, "NOTICES").read_bytes(),
        f"{info}/METADATA": metadata.encode() + (ROOT / "README.md").read_bytes(),
        f"{info}/WHEEL": (wheel + "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)).encode(),
    }
    files[f"{info}/RECORD"] = ("".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n").encode()

    path = Path(out, f"binsmith-{version}-py3-none-{'.'.join(platforms)}.whl")
    partial = path.with_suffix(".partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)  # With a fixed time.
            member.external_attr = (0o100755 if name == program else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    os.replace(partial, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
