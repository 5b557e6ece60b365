"""Precompiles LibTorch's headers for clang-tidy, without the bodies of their functions.

clang-tidy spends most of its time walking those bodies, and then hides what it found in them.
Only libclang can leave them out: the compiler has no flag for it.
"""

import ctypes
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

# CXTranslationUnit_Flags in clang-c/Index.h.
INCOMPLETE, FOR_SERIALIZATION, SKIP_FUNCTION_BODIES = 0x02, 0x10, 0x40


def precompile(library: Path, header: str, flags: Sequence[str], output: Path) -> bool:
    clang = ctypes.CDLL(str(library))
    clang.clang_createIndex.restype = clang.clang_parseTranslationUnit.restype = ctypes.c_void_p
    words = (ctypes.c_char_p * len(flags))(*map(os.fsencode, flags))
    index = ctypes.c_void_p(clang.clang_createIndex(0, 1))
    options = INCOMPLETE | FOR_SERIALIZATION | SKIP_FUNCTION_BODIES
    parsed = ctypes.c_void_p(
        clang.clang_parseTranslationUnit(
            index, os.fsencode(header), words, len(words), None, 0, options
        )
    )
    error = clang.clang_saveTranslationUnit(parsed, os.fsencode(output), 0)
    clang.clang_disposeTranslationUnit(parsed)
    clang.clang_disposeIndex(index)
    return not error


def flags_to_include(header: str, flags: Sequence[str], output: Path) -> list[str]:
    """Flags that make clang-tidy read the header first: precompiled, or else as text."""
    libraries = Path(shutil.which("clang-tidy") or "").resolve().parent.parent / "lib"
    library = min(libraries.glob("libclang.so*"), default=None)
    builtins = min(libraries.glob("clang/*/include"), default=None)
    if library and builtins:
        flags = [*flags, "-w", "-xc++-header", f"-resource-dir={builtins.parent}"]
        if precompile(library, header, flags, output):
            return ["-include-pch", str(output)]
    # Given to clang's driver, -include would load g++'s precompiled form beside the header.
    return ["-Xclang", "-include", "-Xclang", header]
