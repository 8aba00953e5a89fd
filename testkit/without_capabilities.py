"""Runs a program as root, but without the Linux capabilities that let root ignore file permissions.

usage: without_capabilities.py PROGRAM [ARGS...]

Becoming another user would not do: that user may be unable to read the checkout, or Python itself.
The caller checks that permissions hold afterwards, so the results of the two calls are not checked here.
"""

import ctypes
import os
import sys

PR_SET_SECUREBITS, SECBIT_NOROOT = 28, 1
PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL = 47, 4


def prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL)
    # With this bit set, a program that root starts gets no capabilities.
    prctl(PR_SET_SECUREBITS, SECBIT_NOROOT)
    os.execv(sys.argv[1], sys.argv[1:])
