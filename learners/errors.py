"""The one error that bad input raises."""


class BadEvent(ValueError):
    """An event that cannot be read. The message names the field and the remedy."""


def quoted(value: object) -> str:
    """A user's value for a message: quoted, and cut short if it is long."""
    text = repr(value[:80] if isinstance(value, str) else value)
    return text if len(text) <= 60 else text[:57] + "..."
