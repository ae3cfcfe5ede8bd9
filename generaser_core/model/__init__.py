"""The paper's method on the host's WanModel.

Latents are [batch, channel, time, height, width] in the model's normalised space, text is
[batch, token, channel] and sigma is [batch].
"""
