"""`generaser erase`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from ..text.bipartite import BipartiteText
from .arguments import Commands, whole


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("erase", help="erase the masked object from a video")
    parser.set_defaults(run=_run)
    parser.add_argument("video", type=Path, help="a video file or a folder of images")
    parser.add_argument(
        "--mask", type=Path, required=True, help="likewise, or one image; white erases"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help=".mp4, .mov, .mkv, or a folder for PNG frames",
    )
    parser.add_argument(
        "--model",
        default="nano",
        help="a name that `generaser models` lists, or the output folder of `generaser train`",
    )
    parser.add_argument("--object", default="", help="what to erase, such as 'person'")
    parser.add_argument("--effects", default="", help="what it causes, such as 'shadow'")
    parser.add_argument("--background", default="", help="the scene afterwards")
    parser.add_argument("--protect", type=Path, help="a mask of what must not change")
    parser.add_argument("--matte", type=Path, help="also write where the result may differ")
    parser.add_argument("--seed", type=whole, default=0, help="of the noise")


def _run(args: argparse.Namespace) -> None:
    import numpy as np
    from tqdm import tqdm

    from ..shot.images import Image, as_type
    from ..shot.read import read_clip, read_masks
    from ..shot.shot import Shot
    from ..shot.write import check_outputs, write_clip

    outputs = [path for path in (args.output, args.matte) if path]
    check_outputs(outputs, [path for path in (args.video, args.mask, args.protect) if path])
    clip = read_clip(args.video)
    shot = Shot(clip.frames, read_masks(args.mask), args.protect and read_masks(args.protect))

    from ..host import start_host

    start_host()
    from .. import erase
    from ..finish.composite import composite
    from ..sampling import Sampling

    model, vae = erase.load_by_name(args.model)
    prompt = BipartiteText(args.object, args.effects, args.background).prompt
    plan = erase.make_plan(model, shot)
    windows = erase.repaint(model, vae, shot, prompt, plan, Sampling(args.seed))
    results = list(tqdm(windows, "erasing", len(plan.windows), unit="window", disable=None))
    mattes = []

    def frames() -> Iterator[Image]:
        for frame, matte in tqdm(
            composite(shot, results, plan),
            "finishing",
            plan.frame_count,
            unit="frame",
            disable=None,
        ):
            if args.matte:
                mattes.append(as_type(matte, np.uint8))
            yield frame

    write_clip(args.output, frames(), clip)
    if args.matte:
        write_clip(args.matte, (np.dstack([matte] * 3) for matte in mattes), clip)
