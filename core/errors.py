"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file or request that cannot be used. The message is one line and names the cause."""
