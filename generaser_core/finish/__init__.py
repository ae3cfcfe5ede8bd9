"""From a model's low-resolution result to finished frames at the source's resolution."""
