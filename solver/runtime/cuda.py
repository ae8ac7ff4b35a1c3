"""Copying arrays to and from a CUDA device through its driver.

Quadrants would launch a kernel, with a second copy of the array on the device that it sends both ways. Its launches go
to the default stream, so these copies come after them.
"""

from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np

from .drivers import checked
from .libraries import load


class Copier:
    def __init__(self) -> None:
        """In the thread that has just started Quadrants."""
        self._driver, self._context = load("cuda"), c_void_p()
        checked(self._driver.cuCtxGetCurrent(byref(self._context)))

    def download(self, address: int, rows: np.ndarray) -> None:
        """Into a contiguous array."""
        checked(self._driver.cuCtxSetCurrent(self._context))
        checked(self._driver.cuMemcpyDtoH_v2(c_void_p(rows.ctypes.data), c_uint64(address), c_size_t(rows.nbytes)))

    def upload(self, rows: np.ndarray, address: int) -> None:
        """From a contiguous array."""
        checked(self._driver.cuCtxSetCurrent(self._context))
        checked(self._driver.cuMemcpyHtoD_v2(c_uint64(address), c_void_p(rows.ctypes.data), c_size_t(rows.nbytes)))
