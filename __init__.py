"""GenEraser for ComfyUI: the entry point."""

from typing import Any

WEB_DIRECTORY = "web"


async def comfy_entrypoint() -> Any:
    # Imported here because pytest also loads this file, and not as part of a package.
    from .nodes import GenEraserExtension

    return GenEraserExtension()
