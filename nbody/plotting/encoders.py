"""Pictures to a GIF or an MP4 file."""

import errno
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nbody.plotting.film import Pixels


def write_gif(
    path: Path, pictures: Iterator[Pixels], fps: float, samples: Sequence[Pixels]
) -> None:
    """One palette, from the samples, serves every picture, so what stays the same is kept once."""
    palette, nearest = _palette(np.concatenate(samples).reshape(-1, 3))

    def images() -> Iterator[Image.Image]:
        for picture in pictures:
            image = Image.fromarray(nearest[_cells(picture)])
            image.putpalette(palette.tobytes())
            yield image

    rest = images()
    # The format counts in hundredths of a second.
    milliseconds = 10 * round(100 / fps)
    next(rest).save(path, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)


def _cells(colors: Pixels) -> NDArray[np.int32]:
    red, green, blue = np.moveaxis(colors >> 2, -1, 0).astype(np.int32)
    return np.asarray(red << 12 | green << 6 | blue)


def _palette(colors: Pixels) -> tuple[Pixels, Pixels]:
    """Its colours, and for each cell of colours, the index of the nearest."""
    from scipy.spatial import KDTree

    cells, first, counts = np.unique(_cells(colors), return_index=True, return_counts=True)
    # By area alone, the background would take the colours that thin lines need.
    weighted = np.repeat(colors[first], np.ceil(np.cbrt(counts)).astype(int), axis=0)
    chosen = Image.fromarray(weighted[None]).quantize(254, kmeans=2).getpalette() or []
    paper = np.median(colors[_cells(colors) == cells[counts.argmax()]], axis=0)
    palette = np.vstack([paper, np.reshape(chosen, (-1, 3))]).astype(np.uint8)
    centers = np.indices((64, 64, 64)).reshape(3, -1).T * 4 + 1.5
    nearest = KDTree(palette).query(centers)[1].astype(np.uint8)
    nearest[cells[counts.argmax()]] = 0
    return palette, nearest


def write_mp4(path: Path, pictures: Iterator[Pixels], fps: float, size: tuple[int, int]) -> None:
    import imageio_ffmpeg

    # The file's name does not say what it is yet.
    options = ["-f", "mp4", "-crf", "18", "-movflags", "+faststart"]
    writer = imageio_ffmpeg.write_frames(
        str(path), size, fps=fps, quality=None, macro_block_size=2, output_params=options
    )
    writer.send(None)
    count = 0
    try:
        for picture in pictures:
            writer.send(picture)
            count += 1
    finally:
        writer.close()
    # The library does not look at how ffmpeg ended, so a full disk would go unnoticed.
    try:
        is_whole = imageio_ffmpeg.count_frames_and_secs(str(path))[0] == count
    except RuntimeError:
        is_whole = False
    if not is_whole:
        raise OSError(errno.EIO, "ffmpeg did not finish it")
