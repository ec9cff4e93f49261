"""Times `cornerturn transpose` on PNG files, beside Pillow and the `png` crate.

Each figure is that of a whole process. The commands take turns, and the median counts. Build the
crate's peer with `cargo build --release -p cornerturn-engines --example png_rows`. It only decodes
and encodes, so its output is not the transpose.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MEMORY = "16M"
# A child's peak memory starts at its parent's, so a small parent runs and times it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""
PILLOW = """
import os, sys, PIL.Image as Image
Image.MAX_IMAGE_PIXELS = None
with open(sys.argv[2], "wb") as file:
    Image.open(sys.argv[1]).transpose(Image.Transpose.TRANSPOSE).save(file, "png")
    file.flush()
    os.fsync(file)
"""


def photo(rows: int, cols: int, channels: int) -> NDArray[np.uint8]:
    """Smooth shades with a sensor's noise."""
    random = np.random.default_rng(1)
    coarse = random.integers(0, 240, (rows // 50 + 1, cols // 50 + 1, channels), np.uint8)
    smooth = Image.fromarray(coarse).resize((cols, rows), Image.Resampling.BILINEAR)
    noise = random.integers(0, 4, (rows, cols, channels), np.uint8)
    return np.asarray(noise + np.array(smooth), np.uint8)


def drawing(rows: int, cols: int) -> Image.Image:
    """Flat areas with sharp edges, as a chart or a screenshot has."""
    return Image.effect_mandelbrot((cols, rows), (-2, -1, 1, 1), 100)


CASES: dict[str, Callable[[], Image.Image]] = {
    "RGB photo 2000x3000": lambda: Image.fromarray(photo(2000, 3000, 3)),
    "RGBA drawing 2000x3000": lambda: drawing(2000, 3000).convert("RGBA"),
    "1-bit dithered 4000x6000": lambda: drawing(4000, 6000).convert("1"),
    "RGBA strip 2x6000000": lambda: Image.fromarray(np.tile(photo(2, 1000, 4), (1, 6000, 1))),
}


def measure(commands: dict[str, list[str]], case: str, rounds: int, directory: Path) -> None:
    source, target = directory / "in.png", directory / "out.png"
    image = CASES[case]()
    image.save(source)
    expected = image.transpose(Image.Transpose.TRANSPOSE).tobytes()
    runs: dict[str, list[list[float]]] = {name: [] for name in commands}
    for turn in range(rounds):
        for name, command in commands.items():
            launcher = [sys.executable, "-S", "-I", "-c", LAUNCHER]
            figures = subprocess.check_output([*launcher, *command, source, target]).split()
            runs[name].append([*map(float, figures), target.stat().st_size / 1e6])
            right = image.tobytes() if name == "png crate" else expected
            if turn == 0 and Image.open(target).tobytes() != right:
                sys.exit(f"{case}: the output of {name} is wrong")
            target.unlink()
    for name, own in runs.items():
        seconds, cpu_seconds, peak_mib, size_mb = map(statistics.median, zip(*own, strict=True))
        cells = f"{seconds:.2f} | {cpu_seconds:.2f} | {peak_mib:.0f} | {size_mb:.2f}"
        print(f"| {case} | {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the cornerturn binary, built for release")
    parser.add_argument("--baseline", type=Path, help="another cornerturn binary, to compare")
    parser.add_argument("--crate", type=Path, help="the png_rows example, built for release")
    parser.add_argument("--directory", type=Path, default=Path(), help="where the files go")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="time only cases with this text")
    arguments = parser.parse_args()
    Image.MAX_IMAGE_PIXELS = None

    programs = {"cornerturn": arguments.program, "baseline": arguments.baseline}
    commands = {
        name: [str(program.resolve()), "transpose", "--memory", MEMORY]
        for name, program in programs.items()
        if program
    }
    commands["Pillow"] = [sys.executable, "-c", PILLOW]
    if arguments.crate:
        commands["png crate"] = [str(arguments.crate.resolve())]
    print("| Case | Program | Time (s) | CPU time (s) | Peak (MiB) | Output (MB) |\n|" + "---|" * 6)
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
        for case in [case for case in CASES if arguments.only in case]:
            measure(commands, case, arguments.rounds, Path(directory))


if __name__ == "__main__":
    main()
