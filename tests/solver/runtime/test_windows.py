"""What differs on Windows, acted out here. scripts/windows_check.py runs the real thing under Wine."""

import bisect
import random
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from spindrift.apps.bake import bake
from spindrift.cache import files
from spindrift.cache.folder import BakeFolder
from spindrift.errors import SpindriftError
from spindrift.mesh.topology import find_shells
from spindrift.runtime import endings, startup, windows
from spindrift.scene.job import Job
from spindrift.scene.load import parse_scene
from validation.running import box, tank

SCENE = tank([1, 1, 1], 8, 3, emitter=[box([0, 0, 0], [1, 1, 0.5])], domain={"device": "cpu"})


@pytest.fixture
def scanner(monkeypatch, tmp_path):
    """Two of three tries to rename, delete, read or append to a file find it held. Returns the count of tries."""
    tries = Counter()

    def held(name):
        real = getattr(Path, name)

        def attempt(path, *arguments, **options):
            if path.is_relative_to(tmp_path) and path.exists() and arguments != ("wb",):
                tries[name, path] += 1
                if tries[name, path] % 3:
                    raise PermissionError(13, "held by another process", str(path))
            return real(path, *arguments, **options)

        monkeypatch.setattr(Path, name, attempt)

    monkeypatch.setattr(files, "PATIENCE", 60.0)
    for name in ("replace", "unlink", "open"):
        held(name)
    return tries


@pytest.mark.slow
def test_a_bake_is_made_resumed_and_deleted_while_its_files_are_held(tmp_path, scanner):
    out = BakeFolder(tmp_path / "out")
    for last in (2, 3):
        bake(Job(parse_scene(SCENE, {"frames": [1, last]}), Path()), out.path, resume=True)
    assert out.read_record().frames == [entry["frame"] for entry in out.read_stats()] == [1, 2, 3]
    out.delete()
    assert not out.path.exists()
    assert {name for name, _ in scanner} == {"replace", "unlink", "open"}


def test_a_file_is_replaced_once_it_is_let_go_and_one_that_stays_held_is_an_error(tmp_path, scanner, monkeypatch):
    with files.replacing(tmp_path / "bake.json") as file:
        file.write(b"new")
    assert files.patiently((tmp_path / "bake.json").read_bytes) == b"new"
    monkeypatch.setattr(files, "PATIENCE", 0.0)
    with pytest.raises(PermissionError):
        files.remove(tmp_path / "bake.json")


@pytest.mark.slow
def test_what_explorer_leaves_is_no_obstacle_to_baking_or_deleting(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("desktop.ini", "Thumbs.db"):
        (out / name).touch()
    assert bake(Job(parse_scene(SCENE), Path()), out).state == "done"
    BakeFolder(out).delete()
    assert not out.exists()


def test_a_solver_that_was_not_started_in_utf8_works_in_a_process_that_is(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert startup.needs("cpu", None) == ({} if sys.flags.utf8_mode else {"PYTHONUTF8": "1"})


def test_kernels_are_cached_in_our_own_folder_under_any_name(tmp_path, monkeypatch):
    monkeypatch.delenv("SPINDRIFT_KERNEL_CACHE", raising=False)
    monkeypatch.setenv("HOME", str(home := tmp_path / "José Иван 王小明"))
    program = "from spindrift.devices import local; local.start('cpu'); from spindrift.runtime import kernels as k"
    subprocess.run([sys.executable, "-c", f"{program}; k.copy(k.zeros(int, 4), k.zeros(int, 4), 4)"], check=True)
    assert any((home / ".cache/spindrift/kernels").rglob("*.qdc"))


def runtime(major, minor):
    return b"MZ" + bytes(100) + struct.pack("<IIHH", 0xFEEF04BD, 0x10000, minor, major) + bytes(100)


def test_a_missing_or_old_visual_cpp_runtime_is_named():
    windows.check_runtime(runtime(14, 44))
    for library, cause in ((None, "is missing"), (runtime(14, 29), r"is too old \(14.29\)")):
        with pytest.raises(SpindriftError, match=f"Redistributable {cause}.*vc_redist.x64.exe"):
            windows.check_runtime(library)


class AddressSpace:
    """As Windows hands it out: the lowest hole that fits."""

    TOP = 1 << 47

    def __init__(self):
        self.taken = [(0, 1 << 16), (self.TOP, self.TOP + 1)]

    def reserve(self, address, size):
        if address is None:
            pairs = zip(self.taken, self.taken[1:], strict=False)
            address = next(before[1] for before, after in pairs if after[0] - before[1] >= size)
        bisect.insort(self.taken, (address, address + size))
        return address

    def release(self, address):
        self.taken = [region for region in self.taken if region[0] != address]

    def region(self, address):
        if address < self.TOP:
            place = bisect.bisect(self.taken, (address, self.TOP + 1))
            is_free = self.taken[place - 1][1] <= address
            return (self.taken[place][0] if is_free else self.taken[place - 1][1]), is_free


@pytest.mark.parametrize("seed", range(3))
def test_a_kernels_sections_stay_within_4_gb_of_each_other_among_large_arrays(seed):
    def spread(is_gathered):
        memory, chance = AddressSpace(), random.Random(seed)
        early = [memory.reserve(None, chance.randint(1, 4) << 16) for _ in range(60)]
        memory.reserve(None, 5 << 30)
        for address in early[::2]:
            memory.release(address)
        window, sections = windows.gather_small_allocations(memory) if is_gathered else 0, []
        for address in early[1::2]:
            memory.release(address)
            memory.reserve(None, chance.randint(1, 600) << 22)
            if is_gathered:
                windows.plug_new_holes(memory, window)
            sections += [memory.reserve(None, chance.randint(1, 3) << 16) for _ in range(6)]
        return max(sections) - min(sections)

    assert spread(True) < 2**31 and spread(False) > 2**32


def test_a_large_open_mesh_is_capped_where_numpy_counts_in_32_bits(monkeypatch):
    # Tetrahedra that lack a face.
    corners, faces, many = (
        np.eye(4)[:, :3],
        np.array([[0, 1, 3], [1, 2, 3], [2, 0, 3]]),
        np.arange(15_000)[:, None, None],
    )
    vertices, triangles, arange = (corners + 2 * many).reshape(-1, 3), (faces + 4 * many).reshape(-1, 3), np.arange
    monkeypatch.setattr(np, "arange", lambda *limits, dtype=np.int32: arange(*limits, dtype=dtype))
    shells = find_shells(vertices, triangles, cap_holes=True)
    assert np.bincount(shells.triangles.ravel() // 4).tolist() == [12] * 15_000


def test_a_crash_is_named_and_not_numbered():
    assert endings.ending(3221225477, "", 0) == "crashed (access violation)"
    assert endings.ending(0xC0001234, "a\nlast words\n", 0) == "crashed (Windows status 0xC0001234): last words"


def test_nothing_blocks_on_the_standard_input_while_a_parent_is_watched():
    program = "import os, threading; from spindrift.runtime import pipes; gone = threading.Event(); "
    program += "pipes.when_input_closes(gone.set); print(os.read(0, 1), gone.is_set(), flush=True); gone.wait()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline().strip() == b"b'' False"
        child.stdin.close()
        assert child.wait(30) == 0
