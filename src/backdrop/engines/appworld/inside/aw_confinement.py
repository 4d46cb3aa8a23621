"""Confining this process for good, with what the system offers.

Resource limits bound memory, Landlock bounds which files can be read, and a seccomp allow-list
refuses everything else: sockets, new processes, signals, and any change to a file.
"""

import ctypes
import os
import platform
import resource
import struct
import sys
import sysconfig
from functools import cache
from pathlib import Path

_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # The same on every architecture.
_READ_FILE, _READ_DIR, _ALL_OF_ABI_1 = 1 << 2, 1 << 3, (1 << 13) - 1

# Each system call's number on x86-64 and on AArch64, where it exists.
_ALLOWED = {
    "brk": (12, 214),
    "clock_getres": (229, 114),
    "clock_gettime": (228, 113),
    "clock_nanosleep": (230, 115),
    "close": (3, 57),
    "exit": (60, 93),
    "exit_group": (231, 94),
    "fstat": (5, 80),
    "futex": (202, 98),
    "getcwd": (79, 17),
    "getdents64": (217, 61),
    "getpid": (39, 172),
    "getrandom": (318, 278),
    "gettid": (186, 178),
    "gettimeofday": (96, 169),
    "lseek": (8, 62),
    "lstat": (6, None),
    "madvise": (28, 233),
    "mmap": (9, 222),
    "mprotect": (10, 226),
    "mremap": (25, 216),
    "munmap": (11, 215),
    "newfstatat": (262, 79),
    "pread64": (17, 67),
    "read": (0, 63),
    "restart_syscall": (219, 128),
    "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139),
    "sched_yield": (24, 124),
    "setitimer": (38, 103),
    "sigaltstack": (131, 132),
    "stat": (4, None),
    "write": (1, 64),
}
_OPENAT = (257, 56)
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def confine(memory: int) -> list[str]:
    """Apply every limit that this system has, and say what is not enforced."""
    gaps = []
    if not _limit_resources(memory):
        gaps.append("memory is not limited")
    libc = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None
    locked = libc is not None and _call(libc.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    if not (libc and locked and _landlock(libc)):
        gaps.append("your files and the tasks' answers can be read (no Landlock)")
    if not (libc and locked and _seccomp(libc)):
        gaps.append("the network, other processes and file changes are not blocked (no seccomp)")
    return gaps


def _call(function: "ctypes._NamedFuncPointer", *arguments: int | bytes | None) -> int:
    return int(function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _limit_resources(memory: int) -> bool:
    for limit in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE):
        resource.setrlimit(limit, (0, 0))
    try:
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        most = pages * resource.getpagesize() + memory
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
    except (OSError, ValueError):
        return False
    return True


@cache
def readable() -> list[tuple[str, int]]:
    """Python's own library and this environment's packages.

    The base interpreter's other packages are left out: Backdrop may be among them, with the
    solutions of its own tasks.
    """
    library = Path(os.__file__).parent
    parts = [part for part in library.iterdir() if not part.name.endswith("-packages")]
    parts += [Path(sysconfig.get_path("purelib")), Path("/usr/share/zoneinfo")]
    rights = [(str(p), _READ_FILE | (_READ_DIR if p.is_dir() else 0)) for p in parts if p.exists()]
    return [(str(library), _READ_DIR), *rights]


def _landlock(libc: ctypes.CDLL) -> bool:
    ruleset = _call(libc.syscall, _CREATE_RULESET, struct.pack("Q", _ALL_OF_ABI_1), 8, 0)
    if ruleset < 0:
        return False
    try:
        for path, rights in readable():
            descriptor = os.open(path, os.O_PATH)
            _call(libc.syscall, _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
        return _call(libc.syscall, _RESTRICT_SELF, ruleset, 0) == 0
    finally:
        os.close(ruleset)


def _seccomp(libc: ctypes.CDLL) -> bool:
    if platform.machine() not in _MACHINES:
        return False
    column, architecture = _MACHINES[platform.machine()]
    load, if_equal, if_any_bit, give = 0x20, 0x15, 0x45, 0x06
    allow, refuse = (give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x00050001)  # The latter gives EPERM.
    # The call's number is at offset 0, the architecture at 4, and openat's flags at 32.
    program = [(load, 0, 0, 4), (if_equal, 1, 0, architecture), refuse, (load, 0, 0, 0)]
    for numbers in _ALLOWED.values():
        if (number := numbers[column]) is not None:
            program += [(if_equal, 0, 1, number), allow]
    program += [(if_equal, 0, 3, _OPENAT[column]), (load, 0, 0, 32), (if_any_bit, 1, 0, _WRITING)]
    program += [allow, refuse]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return _call(libc.prctl, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0) == 0
