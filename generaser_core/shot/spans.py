"""Which frames a model works on together, and which objects in them."""

import math
from collections.abc import Iterator

from .box import Box, pieces
from .images import at_most, grow
from .plan import Canvas
from .shot import LINGER, Shot

# Where something is in each frame of a span.
Track = dict[int, Box]

# Objects are told apart at this size. Beyond so many pieces they are confetti, and count as one.
PIECES_AREA, MOST_PIECES = 160 * 90, 12


def spans(shot: Shot, canvas: Canvas) -> Iterator[range]:
    """Overlapping, and never across a cut. Frames far from the object are in none."""
    for take in shot.takes:
        for stretch in shot.around(LINGER, take):
            yield from _split(stretch, canvas)


def find_objects(shot: Shot, span: range) -> list[Track]:
    """A track for each object whose path keeps clear of the others.

    One that is missing from a frame keeps its nearest place, since its effects may linger there.
    """
    take = shot.take_of(span.start)
    frames = range(max(span.start - LINGER, take.start), min(span.stop + LINGER, take.stop))
    found = [(index, box) for index in frames for box in _pieces(shot, index)]
    tracks = []
    for group in _by_path(found, shot):
        seen: Track = {}
        for index, box in group:
            seen[index] = Box.union([box, seen.get(index, box)])
        tracks.append({i: seen[min(seen, key=lambda other: abs(other - i))] for i in span})
    return tracks


def _split(frames: range, canvas: Canvas) -> list[range]:
    """The fewest spans that cover the frames, of about one length. Only the last needs padding."""
    count, overlap, step = len(frames), canvas.overlap, canvas.frame_step
    number = max(math.ceil((count - overlap) / (canvas.frames - overlap)), 1)
    steps = math.ceil((count + overlap * (number - 1) - number) / step)
    found, start = [], 0
    for index in range(number):
        length = 1 + step * ((steps + index) // number)
        found.append(frames[start : start + length])
        start += length - overlap
    return found


def _pieces(shot: Shot, index: int) -> list[Box]:
    mask, size = shot.masks[index], at_most(shot.size, PIECES_AREA)
    found = pieces(grow(mask.within(shot.whole, size), 1))
    if len(found) > MOST_PIECES:
        return [mask.box]
    return [box.moved(shot.whole.to_frame(size)).meet(mask.box) for box in found]


def _by_path(found: list[tuple[int, Box]], shot: Shot) -> list[list[tuple[int, Box]]]:
    """Pieces belong together if they come within a length of each other, at any times."""
    paths: list[tuple[Box, list[tuple[int, Box]]]] = []
    for index, box in found:
        swept, group = box.padded(max(box.size) // 2, shot.size), [(index, box)]
        while met := [path for path in paths if path[0].gap(swept) <= 0]:
            paths.remove(met[0])
            swept, group = Box.union([swept, met[0][0]]), met[0][1] + group
        paths.append((swept, group))
    return [found] if len(paths) > MOST_PIECES else [group for _, group in paths]
