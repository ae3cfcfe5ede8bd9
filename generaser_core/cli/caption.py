"""`generaser caption`."""

import argparse
import sys
from pathlib import Path

from ..errors import GenEraserError
from ..text.vision_files import DEFAULT_MODEL, GLIMPSES, MOST_GLIMPSES, from_hub
from .arguments import Commands, within
from .data_set import add_data_set


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("caption", help="write the Bipartite Text that a data set lacks")
    parser.set_defaults(run=_run)
    add_data_set(parser)
    parser.add_argument(
        "--model",
        help="a vision-language model's folder, or its hub id, which is then downloaded; "
        f"by default {DEFAULT_MODEL} if it is installed",
    )
    parser.add_argument(
        "--frames",
        type=within(int, 1, MOST_GLIMPSES),
        default=GLIMPSES,
        help="how many of each clip it sees",
    )


def _run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ..host import start_host
    from ..training.captions import Tally, caption, uncaptioned
    from ..training.triplets import find_triplets

    tally = Tally(on_fault=lambda message: tqdm.write(message, file=sys.stderr))
    triplets, broken = find_triplets(args.dataset, args.masks)
    for message in broken:
        tally.fault("broken", message)
    if wanted := uncaptioned(triplets, tally):
        folder = _model_folder(args.model)
        start_host()
        from ..text.vision_model import vision_model

        with vision_model(folder) as ask:
            for triplet in tqdm(wanted, "captioning", unit="clip", disable=None):
                caption(ask, triplet, args.frames, tally)
    print(tally)
    if not (tally.counts["written"] or tally.counts["kept"]):
        raise GenEraserError("No clip has a caption. Mend the faults above.")


def _model_folder(name: str | None) -> Path:
    """To type a hub id is to ask for its download. To leave the default is not."""
    if name and Path(name).is_dir():
        return Path(name)
    return from_hub(name or DEFAULT_MODEL, "a model's folder", download=bool(name))
