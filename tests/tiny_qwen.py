"""A Qwen3-VL with random weights, saved as the real one is published."""

import torch
import transformers
from tokenizers import pre_tokenizers

SPECIAL = ["im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]
CHAT = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% for part in message.content %}{% if part.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}{% endfor %}"
    "<|im_end|>\n{% endfor %}"
)


def save_tiny_qwen(folder, says=None):
    """With `says`, it is rigged to answer just that, whose characters must all differ."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = transformers.Qwen2Tokenizer({c: i for i, c in enumerate(letters)}, merges=[])
    tokenizer.add_tokens([f"<|{name}|>" for name in SPECIAL], special_tokens=True)
    ids = {name: tokenizer.convert_tokens_to_ids(f"<|{name}|>") for name in SPECIAL}
    sizes = {"patch_size": 16, "size": {"shortest_edge": 32 * 32, "longest_edge": 96 * 96}}
    transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(**sizes),
        video_processor=transformers.Qwen3VLVideoProcessor(**sizes),
        tokenizer=tokenizer,
        chat_template=CHAT,
    ).save_pretrained(folder)

    layer = {"hidden_size": 32, "intermediate_size": 32}
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
    text = {"vocab_size": len(tokenizer), "num_hidden_layers": 1, "rope_parameters": rope}
    vision = {"depth": 1, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": [0]}
    config = transformers.Qwen3VLConfig(
        text_config=layer | heads | text,
        vision_config=layer | vision,
        image_token_id=ids["image_pad"],
        video_token_id=ids["video_pad"],
        vision_start_token_id=ids["vision_start"],
        vision_end_token_id=ids["vision_end"],
    )
    torch.manual_seed(0)
    model = transformers.Qwen3VLForConditionalGeneration(config)
    # The published one samples, which would give another text each time.
    model.generation_config.update(eos_token_id=ids["im_end"], do_sample=True)
    if says:
        _rig(model, [*tokenizer.encode(says), ids["im_end"]])
    model.to(torch.bfloat16).save_pretrained(folder)
    return folder


@torch.no_grad()
def _rig(model, tokens):
    """Each token leads to the next, and any other to the first."""
    embedding, head = model.get_input_embeddings().weight, model.lm_head.weight
    axes = 100 * torch.eye(embedding.shape[1])[: len(tokens)]
    embedding[:], head[:] = axes[0], 0
    embedding[tokens[:-1]], head[tokens] = axes[1:], axes
