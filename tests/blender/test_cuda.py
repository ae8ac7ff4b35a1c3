"""A GPU that dies under the add-on. With this file's name it shares a process and kernels with the other CUDA tests."""

import os
from pathlib import Path

import pytest
from blender.remote import Blender

pytestmark = [pytest.mark.blender, pytest.mark.slow]


def test_the_add_on_says_which_device_made_which_frames(
    blender_45: Blender, faulty_driver: Path, tmp_path: Path
) -> None:
    variables = {
        "LD_LIBRARY_PATH": str(faulty_driver),
        "GPU_LAB_SM": "61",
        "GPU_LAB_REPORT": str(tmp_path),
        "SPINDRIFT_KERNEL_CACHE": os.environ["SPINDRIFT_KERNEL_CACHE"] + "/stand-in-sm61",
    }
    blender_45.call("devices.lose_the_gpu", tmp_path, variables)
