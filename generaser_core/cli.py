"""The `generaser` command. Heavy imports wait until the arguments have been checked."""

import argparse
import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from .errors import GenEraserError
from .text.bipartite import BipartiteText


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        args.run(args)
    except (GenEraserError, OSError) as error:
        print(f"generaser: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("generaser: cancelled", file=sys.stderr)
        return 130
    return 0


def _whole(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**64:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 to 2^64 - 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="generaser", description="Remove an object and its effects from video."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    erase = commands.add_parser("erase", help="erase the masked object from a video")
    erase.set_defaults(run=_erase)
    erase.add_argument("video", type=Path, help="a video file or a folder of images")
    erase.add_argument(
        "--mask", type=Path, required=True, help="likewise, or one image; white erases"
    )
    erase.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help=".mp4, .mov, .mkv, or a folder for PNG frames",
    )
    erase.add_argument(
        "--model",
        default="nano",
        help="a name that `generaser models` lists, or the output folder of `generaser train`",
    )
    erase.add_argument("--object", default="", help="what to erase, such as 'person'")
    erase.add_argument("--effects", default="", help="what it causes, such as 'shadow'")
    erase.add_argument("--background", default="", help="the scene afterwards")
    erase.add_argument("--protect", type=Path, help="a mask of what must not change")
    erase.add_argument("--matte", type=Path, help="also write where the result may differ")
    erase.add_argument("--seed", type=_whole, default=0, help="of the noise")

    models = commands.add_parser("models", help="list the models, their files and their licences")
    models.set_defaults(run=_models)

    train = commands.add_parser("train", help="train both experts, or resume their training")
    train.set_defaults(run=_train)
    train.add_argument("config", type=Path, help="a TOML file such as configs/nano.toml")

    synth = commands.add_parser("synth", help="write synthetic pairs of clips")
    synth.set_defaults(run=_synth)
    synth.add_argument("folder", type=Path, help="where to write them")
    synth.add_argument(
        "--photos", type=Path, default=Path("photos"), help="a folder of backgrounds"
    )
    synth.add_argument("--count", type=_whole, default=8, help="how many pairs")
    synth.add_argument("--seed", type=_whole, default=0, help="of the scenes")
    return parser


def _erase(args: argparse.Namespace) -> None:
    import numpy as np
    from tqdm import tqdm

    from .shot.images import Image, as_type
    from .shot.read import read_clip, read_masks
    from .shot.shot import Shot
    from .shot.write import check_outputs, write_clip

    outputs = [path for path in (args.output, args.matte) if path]
    check_outputs(outputs, [path for path in (args.video, args.mask, args.protect) if path])
    clip = read_clip(args.video)
    shot = Shot(clip.frames, read_masks(args.mask), args.protect and read_masks(args.protect))

    from .host import start_host

    start_host()
    from . import erase
    from .finish.composite import composite

    model, vae = erase.load_by_name(args.model)
    prompt = BipartiteText(args.object, args.effects, args.background).prompt
    plan = erase.make_plan(model, shot)
    windows = erase.repaint(model, vae, shot, prompt, plan, erase.Sampling(args.seed))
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


def _models(_args: argparse.Namespace) -> None:
    from .host import start_host

    start_host()
    from .recipes.catalogue import describe_models

    print(describe_models())


def _train(args: argparse.Namespace) -> None:
    from .host import start_host
    from .training.config import read_config

    config = read_config(args.config)
    start_host()
    try:
        from .training.trainer import log, train
    except ModuleNotFoundError as error:
        raise GenEraserError(
            f"Training needs {error.name}. Install the pack's train extra."
        ) from error
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    train(config)


def _synth(args: argparse.Namespace) -> None:
    from .training.synth import write_pairs

    write_pairs(args.folder, args.photos, args.count, args.seed)
