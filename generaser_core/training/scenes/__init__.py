"""The scene synthesiser: paired clips, with and without an object and its effects.

Lengths are in frame heights and time is in frames from the middle of the clip, so a scene looks
the same at any resolution and can be rendered at any moments.
"""
