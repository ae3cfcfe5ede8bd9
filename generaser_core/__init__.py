"""GenEraser: remove an object and its effects from video. docs/method.md is the map."""
