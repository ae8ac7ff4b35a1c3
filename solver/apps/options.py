"""The commands of `spindrift`, and the options of each."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..errors import InputError
from ..scene.load import parse_value


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _frame_range(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(-?\d+)-(-?\d+)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a range such as 1-48")
    return int(match[1]), int(match[2])


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not a setting such as liquid.viscosity=10")
    return key.strip(), parse_value(value.strip())


def _scene_command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    add = parser.add_argument
    add("scene", type=Path, metavar="SCENE", help="a scene file, TOML or JSON")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new or empty folder")
    add("--resolution", type=int, metavar="N", help="cells along the domain's longest side")
    add("--frames", type=_frame_range, metavar="A-B", help="the first and last frame; the first shows time zero")
    add("--device", type=str.lower, metavar="NAME", help="auto, cpu, cuda, metal, vulkan or amdgpu")
    add("--gpu", metavar="NAME", help="of several GPUs, the one whose name holds this text")
    add("--set", type=_assignment, action="append", default=[], metavar="KEY=VALUE", help="replace any setting")
    add("--quiet", action="store_true", help="show no progress")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, for a wedge or for the surfaces of a rebuild")
    add("--workers", type=int, metavar="N", help="without a scheduler: how many such tasks run at once here")
    return parser


def _speed(text: str) -> float | dict[int, float]:
    try:
        pairs = (key.split(":") for key in text.split(","))
        return {int(frame): float(speed) for frame, speed in pairs} if ":" in text else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"'{text[:60]}' is not a speed such as 0.25, or keys such as 1:1,20:0.1"
        ) from None


def _speeds_in(path: str) -> float | dict[int, float]:
    try:
        return _speed(Path(path).read_text(encoding="utf-8-sig", errors="replace").strip())
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error.strerror}") from error


def _timing_commands(commands: Any) -> list[argparse.ArgumentParser]:
    summaries = {"retime": "make a new bake that plays a finished one at another speed", "loop": "make a seamless loop"}
    retiming, looping = parsers = [
        commands.add_parser(name, help=text, description=text) for name, text in summaries.items()
    ]
    for add in (parser.add_argument for parser in parsers):
        add("source", type=Path, metavar="BAKE", help="it is only read")
        add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new or empty folder")
        add("--frames", type=_frame_range, metavar="A-B", help="those to make; by default, once through")
    add = retiming.add_argument
    add("--speed", type=_speed, default=1.0, metavar="S", help="0 holds, and below 0 goes back; or FRAME:S,FRAME:S,...")
    add("--speeds", type=_speeds_in, dest="speed", metavar="FILE", help="such keys from a file")
    add("--offset", type=int, default=0, metavar="N", help="begin so many frames later")
    add("--start", type=float, metavar="FRAME", help="the frame of BAKE to begin with")
    add = looping.add_argument
    add("--start", type=int, metavar="FRAME", help="the frame of BAKE to begin with; by default a third of the way in")
    add("--length", type=int, metavar="N", help="the loop's frames")
    add("--overlap", type=int, metavar="N", help="the frames over which its end fades into its beginning")
    return parsers


def _grid(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,4})\s*[x×]\s*(\d{1,4})\s*", text.lower())):
        raise argparse.ArgumentTypeError(f"'{text[:60]}' is not columns and rows such as 8x8")
    return int(match[1]), int(match[2])


def _picture_commands(commands: Any) -> argparse.ArgumentParser:
    """Returns the flipbook's."""
    summaries = {"preview": "draw a bake as a contact sheet or a GIF", "flipbook": "draw gas as a game's texture sheet"}
    previewing, flipping = parsers = [
        commands.add_parser(name, help=text, description=text) for name, text in summaries.items()
    ]
    for add in (parser.add_argument for parser in parsers):
        add("folder", type=Path, metavar="FOLDER", help="a bake, finished or not")
        add("--camera", metavar="VIEW", help="front, side, top, corner, or degrees round and up, such as 30,15")
        add("--set", type=_assignment, action="append", default=[], metavar="KEY=VALUE", help="as look.thickness=5")
    add = previewing.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="a .png or a .gif; by default FOLDER/preview.png")
    add = flipping.add_argument
    add("-o", "--output", type=Path, required=True, metavar="SHEET", help="a .png; the other files go beside it")
    add("--grid", type=_grid, metavar="CxR", help="columns and rows; by default 8x8, or as many as the frames fill")
    add("--size", type=int, default=256, metavar="N", help="pixels along each picture's side")
    add("--frames", type=_frame_range, metavar="A-B", help="the part of the bake to use")
    add("--loop", action=argparse.BooleanOptionalAction, help="by default it loops if an inflow gives to the end")
    return flipping


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="spindrift", description="Bake fluid simulations without Blender.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    baking = _scene_command(commands, "bake", "bake a scene file into a folder")
    start, add = baking.add_mutually_exclusive_group().add_argument, baking.add_argument
    start("--resume", action="store_true", help="go on with the bake in FOLDER")
    start("--continue-from", type=Path, metavar="BAKE", help="take another bake's frames, and go on with this scene")
    start("--rebuild-from", type=Path, metavar="BAKE", help="make surface and whitewater from another's particles")
    add(
        "--upres-from",
        type=Path,
        metavar="BAKE",
        help="add detail to a bake of gas, by default at twice its resolution",
    )
    add("--at", type=int, metavar="FRAME", help="with --continue-from: the checkpoint, if not the latest")

    doctor = commands.add_parser("doctor", help="try every device, and say which a bake would take")
    doctor.add_argument("--json", action="store_true", help="print a line of JSON for each finding")
    for add in (one.add_argument for one in (baking, doctor, *_timing_commands(commands), _picture_commands(commands))):
        add("--stop-on-eof", action="store_true", help="stop when standard input closes, as when a parent quits")
        add("--kernel-cache", type=Path, metavar="FOLDER", help="where compiled kernels are kept")

    add = _scene_command(commands, "wedge", "bake with several values of a setting, and compare them").add_argument
    add("key", metavar="KEY", help="a setting, such as liquid.viscosity or 'emitter[1].velocity'")
    add("values", nargs="+", metavar="VALUE", help="as in a scene file")

    return parser
