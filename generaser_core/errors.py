"""The one exception that is meant for users."""


class GenEraserError(ValueError):
    """Something the user can mend. The message names the cause and the fix."""
