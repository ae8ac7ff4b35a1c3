"""Kernel tests run on the device that SPINDRIFT_TEST_DEVICE names. On the CPU, the default, every index is checked."""

import os

import pytest
from spindrift import device as devices


@pytest.fixture(scope="session")
def device():
    name = os.environ.get("SPINDRIFT_TEST_DEVICE", "cpu")
    devices.start(name, check_bounds=name == "cpu")
    return name


@pytest.fixture
def reference():
    if "SPINDRIFT_REFERENCE" not in os.environ:
        pytest.skip("SPINDRIFT_REFERENCE does not name a folder of published measurements")
