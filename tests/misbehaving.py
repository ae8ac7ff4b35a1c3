"""Work for `isolated`, in a module that its process can import."""

import ctypes
import os
import time

from spindrift.errors import InputError


def chatter(caller):
    print("noise")
    os.write(1, b"more noise\n")
    for number in range(3):
        caller.report(number)
    return os.getpid()


def refuse(caller):
    raise InputError("no")


def segfault(caller):
    ctypes.string_at(0)


def be_killed(caller):
    os.kill(os.getpid(), 9)


def bug(caller):
    return 1 / 0


def hang(caller):
    caller.report(os.getpid())
    time.sleep(1000)


def plod(caller):
    for _ in range(40):
        caller.check()
        time.sleep(0.1)
    return "done"
