"""The nodes: schemas and tooltips, each with a few calls into generaser_core."""

from comfy_api.latest import ComfyExtension, io

from .before_after import BeforeAfter
from .composite import Composite
from .conditioning import BipartiteTextNode, Conditioner
from .describe import Describe
from .erase import Erase
from .loaders import Loader, NanoLoader
from .notices import show_warnings_on_nodes
from .overlay import Overlay
from .removers import REMOVER_LOADERS
from .sample import offer_sample
from .sampling import ExpertSwitch, Sampler


class GenEraserExtension(ComfyExtension):
    async def on_load(self) -> None:
        show_warnings_on_nodes()
        offer_sample()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            Erase,
            NanoLoader,
            Loader,
            *REMOVER_LOADERS,
            BipartiteTextNode,
            Describe,
            Conditioner,
            ExpertSwitch,
            Sampler,
            Composite,
            Overlay,
            BeforeAfter,
        ]
