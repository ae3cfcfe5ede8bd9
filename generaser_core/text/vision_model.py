"""A vision-language model of transformers, which the host moves on and off the GPU.

transformers is imported inside the functions, to keep it out of ComfyUI's start.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import comfy.model_management as memory
import PIL.Image
import torch
from comfy.model_patcher import ModelPatcher
from safetensors import SafetensorError

from ..errors import GenEraserError
from ..shot.images import Image
from .describe import SENTENCE_END, Ask
from .vision_files import SMALL_MODEL

MAX_TOKENS = 80
WORKING_MEMORY = 2 * 1024**3
ONLY_FILES = {"local_files_only": True, "trust_remote_code": False}


class VisionModel(torch.nn.ModuleList):
    """A holder: the host assigns `device`, which a model of transformers does not allow."""


@contextmanager
def vision_model(folder: Path) -> Iterator[Ask]:
    """Holds the model on the text encoder's device, and gives the memory back on leaving."""
    device = memory.text_encoder_device()
    processor, model = _load(folder, device)
    patcher = ModelPatcher(VisionModel([model]), device, memory.text_encoder_offload_device())
    try:
        # Only the host's own layers can run while partly offloaded.
        memory.load_models_gpu([patcher], WORKING_MEMORY, force_full_load=True)
        yield partial(_ask, processor, model)
    except memory.OOM_EXCEPTION as error:
        raise GenEraserError(
            f"The vision-language model does not fit on {device}. Show it fewer frames, or "
            f"choose a smaller one, such as {SMALL_MODEL}."
        ) from error
    finally:
        memory.unload_model_and_clones(patcher)


def _load(folder: Path, device: torch.device) -> tuple[Any, Any]:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    as_stored = memory.is_device_cpu(device) or memory.should_use_bf16(device)
    try:
        processor = AutoProcessor.from_pretrained(folder, **ONLY_FILES)
        model, report = AutoModelForImageTextToText.from_pretrained(
            folder,
            dtype="auto" if as_stored else torch.float16,
            use_safetensors=True,
            # Left to the folder's configuration, this may name code on the hub.
            attn_implementation="sdpa",
            output_loading_info=True,
            **ONLY_FILES,
        )
        if missing := report["missing_keys"]:
            raise ValueError(f"{len(missing)} of its weights are missing, such as {min(missing)}")
        # SmolVLM would cut each picture into 17 tiles, at 17 times the work.
        processor.image_processor.do_image_splitting = False
    except (AttributeError, ImportError, OSError, SafetensorError, ValueError) as error:
        raise GenEraserError(
            f"{folder} cannot be loaded as a vision-language model. It must be a whole copy, in "
            "safetensors, of one that transformers runs without the model's own code. "
            f"transformers says: {' '.join(str(error).split())[:300]}"
        ) from error
    return processor, model


@torch.inference_mode()
def _ask(processor: Any, model: Any, pictures: Sequence[Image], question: str, opening: str) -> str:
    shown = [{"type": "image", "image": PIL.Image.fromarray(picture)} for picture in pictures]
    chat = [
        {"role": "user", "content": [*shown, {"type": "text", "text": question}]},
        {"role": "assistant", "content": [{"type": "text", "text": opening}]},
    ]
    inputs = processor.apply_chat_template(
        chat, continue_final_message=True, tokenize=True, return_dict=True, return_tensors="pt"
    ).to(model.device, model.dtype)
    start = inputs["input_ids"].shape[1]

    def answer(tokens: torch.Tensor) -> str:
        return str(processor.decode(tokens[0, start:], skip_special_tokens=True))

    def has_a_sentence(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        memory.throw_exception_if_processing_interrupted()
        return torch.tensor([bool(SENTENCE_END.search(answer(tokens)))], device=tokens.device)

    tokens = model.generate(
        **inputs, max_new_tokens=MAX_TOKENS, do_sample=False, stopping_criteria=[has_a_sentence]
    )
    # An answer that ended by itself is a finished line, with or without a full stop.
    return answer(tokens) + ("\n" if tokens.shape[1] - start < MAX_TOKENS else "")
