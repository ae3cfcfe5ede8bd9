"""Where a vision-language model's files are: in a folder, or in the Hugging Face cache."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import GenEraserError

DEFAULT_MODEL = "Qwen/Qwen3-VL-8B-Instruct"
SMALL_MODEL = "Qwen/Qwen3-VL-2B-Instruct"
# How many frames of a clip the model sees.
GLIMPSES, MOST_GLIMPSES = 3, 16
# No code and no pickles.
FILES = ["*.json", "*.safetensors", "*.jinja", "*.txt", "*.model"]


def find_installed(name: str, roots: Sequence[Path]) -> Path:
    """For a name that a stranger may have written: it reaches no other folder, and no network.

    A hub id also finds a folder named after its second half, which is what a download makes.
    """
    name = name.strip().replace("\\", "/")
    for root in (Path(os.path.normpath(root)) for root in roots):
        for relative in (name, name.partition("/")[2]):
            folder = Path(os.path.normpath(root / relative))
            if root in folder.parents and (folder / "config.json").is_file():
                return folder
    return from_hub(name, f"a model folder inside {roots[0]}")


def from_hub(name: str, alternative: str, download: bool = False) -> Path:
    """The cached copy of a hub id. `alternative` says what else the name could have been."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError

    try:
        return Path(snapshot_download(name, allow_patterns=FILES, local_files_only=not download))
    except HFValidationError as error:
        raise GenEraserError(
            f"'{name}' is neither {alternative} nor a hub id such as {DEFAULT_MODEL}."
        ) from error
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        if download:
            raise GenEraserError(
                f"{name} is not {alternative}, and cannot be downloaded. Check the name and the "
                f"connection. The hub's client says: {str(error).strip().splitlines()[0]}"
            ) from error
        raise GenEraserError(
            f"{name} is not installed, and nothing is downloaded unasked. If you want this model, "
            f"run `hf download {name}`. Or name {alternative}."
        ) from error
