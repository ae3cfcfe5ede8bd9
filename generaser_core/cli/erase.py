"""`generaser erase`."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import get_args

from ..recipes.quality import Quality
from ..shot.footage import MOST_FRAMES, exact_rate
from ..shot.formats import Format
from ..text.bipartite import BipartiteText
from .arguments import Commands, whole, within
from .bars import Bars


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("erase", help="erase the masked object from a video")
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("video", type=Path, help="a video file or a folder of images")
    add("--mask", type=Path, required=True, help="likewise, or one image; white erases")
    add("-o", "--output", type=Path, required=True, help=".mp4, .mov, .mkv, or a folder for PNGs")
    add("--format", choices=get_args(Format), help="h264 unless the output is a folder")
    add("--fps", type=within(float, 0.01, 1000), default=24.0, help="of a folder of images")
    add("--matte", type=Path, help="also write where the result may differ")
    add(
        "--model", default="nano", help="a name from `generaser models`, or a training run's folder"
    )
    add("--object", default="", help="what to erase, such as 'person'")
    add("--effects", default="", help="what it causes, such as 'shadow'")
    add("--background", default="", help="the scene afterwards")
    add("--quality", choices=get_args(Quality), default="standard", help="standard by default")
    add("--seed", type=whole, default=0, help="of the noise")

    add = parser.add_argument_group("controls").add_argument
    add("--protect", type=Path, help="a mask of what must not change")
    add("--also", type=Path, help="a mask of what else must go, such as a missed shadow")
    add("--grow", type=within(int, 0, 256), default=0, help="pixels to add round the mask")
    add(
        "--sensitivity",
        type=within(float, 0.25, 4),
        default=1.0,
        help="higher takes fainter effects",
    )
    add("--plate", type=Path, help="a frame with the object painted out")
    add("--plate-frame", type=whole, default=0, help="which frame that is, counted from 0")
    add("--regrain", type=within(float, 0, 2), default=0.0, help="1 matches the source's grain")
    add("--first-frame", type=whole, default=0, help="the first frame to erase, counted from 0")
    add(
        "--last-frame",
        type=within(int, -1, MOST_FRAMES),
        default=-1,
        help="the last one; the rest pass through",
    )


def _run(args: argparse.Namespace) -> None:
    from ..finish.composite import Finishing
    from ..finish.painted_plate import CleanPlate
    from ..shot.outputs import Output, check_outputs
    from ..shot.read import open_footage, stream_masks
    from ..shot.shot import Marks, Shot

    outputs = [Output.named(args.output, args.format)]
    outputs += [Output.named(args.matte, matte=True)] if args.matte else []
    inputs = args.video, args.mask, args.protect, args.also, args.plate
    check_outputs([output.path for output in outputs], [path for path in inputs if path])
    masks, protect, also = (path and stream_masks(path) for path in inputs[1:4])
    plate = args.plate and CleanPlate(
        open_footage(args.plate).cursor()(0).pixels(), args.plate_frame
    )

    with closing(Bars()) as bars:
        marks = Marks(protect, also, args.grow, args.first_frame, args.last_frame)
        shot = Shot(open_footage(args.video, bars, exact_rate(args.fps)), masks, marks, bars)

        from ..host import start_host

        start_host()
        from ..erase import Job, load_by_name
        from ..sampling import Sampling

        prompt = BipartiteText(args.object, args.effects, args.background).prompt
        eraser = load_by_name(args.model, prompt)
        sampling = Sampling(args.seed, quality=args.quality)
        finishing = Finishing(args.sensitivity, args.regrain, plate)
        Job(eraser, shot, sampling, finishing, bars).write(outputs)
