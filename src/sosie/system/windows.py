"""The calls to Windows that Python does not offer. Numbers are named as in its headers."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_int, c_uint, c_void_p, c_wchar_p
from functools import cache
from pathlib import Path
from typing import Any

CTRL_CLOSE_EVENT = 2
"""From wincon.h. The events below it are keys, and those above a logoff and a shutdown."""
CREATE_NEW, INVALID_HANDLE_VALUE = 1, -1
"""From fileapi.h and handleapi.h."""
DACL_SECURITY_INFORMATION, PROTECTED_DACL_SECURITY_INFORMATION = 4, 0x8000_0000
"""From winnt.h."""
SDDL_REVISION_1, SE_FILE_OBJECT, TOKEN_QUERY, TOKEN_USER = 1, 1, 8, 1
"""From sddl.h, accctrl.h and winnt.h."""
JOB_OBJECT_EXTENDED_LIMIT_INFORMATION, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 9, 0x2000
"""From winnt.h."""
_THIS_PROCESS = c_void_p(-1)
_LARGEST_DESCRIPTOR = 2**17
"""In bytes. Its list of rights has 64 kB at most."""

_ctypes: Any = ctypes
"""Some of its names exist on Windows only."""


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", c_uint), ("descriptor", c_void_p), ("is_inherited", c_int))


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows, of which only the flags are used."""

    _fields_ = (("times", c_uint * 4), ("flags", c_uint), ("rest", c_uint * 31))


def create_for_owner(path: Path, *, folder: bool) -> None:
    """The rights are there from the start: whoever had opened the file earlier could read on."""
    rights = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), _owner_only(folder), False)
    kernel = _library("kernel32")
    if folder:
        _check(kernel.CreateDirectoryW(str(path), byref(rights)))
    else:
        handle = kernel.CreateFileW(str(path), 0, 0, byref(rights), CREATE_NEW, 0, None)
        _check(handle != INVALID_HANDLE_VALUE)
        kernel.CloseHandle(c_void_p(handle))


def restrict_to_owner(path: Path) -> None:
    security, rights, unused = _library("advapi32"), c_void_p(), byref(c_int())
    descriptor = _owner_only(path.is_dir())
    _check(security.GetSecurityDescriptorDacl(descriptor, unused, byref(rights), unused))
    parts = c_uint(DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION)
    if error := security.SetNamedSecurityInfoW(
        str(path), SE_FILE_OBJECT, parts, None, None, rights, None
    ):
        raise _ctypes.WinError(error)


def copy_rights(source: Path, target: Path) -> None:
    security, parts = _library("advapi32"), DACL_SECURITY_INFORMATION
    found = ctypes.create_string_buffer(_LARGEST_DESCRIPTOR)
    _check(security.GetFileSecurityW(str(source), parts, found, len(found), byref(c_uint())))
    _check(security.SetFileSecurityW(str(target), parts, found))


@cache
def user() -> str:
    """The identifier of the account that runs this process, such as S-1-5-21-…-1001."""
    security, token, text = _library("advapi32"), c_void_p(), c_wchar_p()
    # The answer is a pointer and a flag, followed by the 68 bytes at most that it points to.
    found = (c_void_p * 32)()
    _check(security.OpenProcessToken(_THIS_PROCESS, TOKEN_QUERY, byref(token)))
    try:
        size = ctypes.sizeof(found)
        _check(security.GetTokenInformation(token, TOKEN_USER, found, size, byref(c_uint())))
    finally:
        _library("kernel32").CloseHandle(token)
    _check(security.ConvertSidToStringSidW(c_void_p(found[0]), byref(text)))
    return str(text.value)


@contextmanager
def before_console_closes(clean: Callable[[], None]) -> Iterator[None]:
    """Windows calls the handlers in a new thread, the latest first, and then ends the process.
    It waits five seconds at most, and does not let the main thread unwind."""

    def on_event(event: int) -> bool:
        if event >= CTRL_CLOSE_EVENT:
            # The handler must not be freed while it runs, even if the main thread leaves the block.
            _running = handler
            clean()
        # The earlier handlers get their turn.
        return False

    handler = _ctypes.WINFUNCTYPE(c_int, c_uint)(on_event)
    _library("kernel32").SetConsoleCtrlHandler(handler, True)
    try:
        yield
    finally:
        _library("kernel32").SetConsoleCtrlHandler(handler, False)


def end_children_with_this_process() -> None:
    """They join its job, which Windows ends when the only handle closes: when this process dies."""
    kernel, limits = _library("kernel32"), _JobLimits(flags=JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
    _check(handle := kernel.CreateJobObjectW(None, None))
    job, kind = c_void_p(handle), JOB_OBJECT_EXTENDED_LIMIT_INFORMATION
    _check(kernel.SetInformationJobObject(job, kind, byref(limits), ctypes.sizeof(limits)))
    _check(kernel.AssignProcessToJobObject(job, _THIS_PROCESS))


@cache
def _owner_only(folder: bool) -> c_void_p:
    """A security descriptor that takes no rights from the folder above (P), and allows (A) all
    access (FA) to two: the user, and the file's owner (OW), as whom a file server may know them.
    A folder passes this on to the files and folders in it (OICI).
    """
    passed_on, descriptor = "OICI" if folder else "", c_void_p()
    text = f"D:P(A;{passed_on};FA;;;{user()})(A;{passed_on};FA;;;OW)"
    convert = _library("advapi32").ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(convert(text, SDDL_REVISION_1, byref(descriptor), None))
    return descriptor


@cache
def _library(name: str) -> Any:
    return _ctypes.WinDLL(name, use_last_error=True)


def _check(succeeded: int) -> None:
    if not succeeded:
        raise _ctypes.WinError(_ctypes.get_last_error())
