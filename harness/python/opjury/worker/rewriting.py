"""Lets an adapter say that its library got another form of the call than the case's."""

_phrases: set[str] = set()


def note_rewriting(phrase: str) -> None:
    """For `run` and `infer`. The phrase holds no sizes, and is the same for every variant."""
    _phrases.add(str(phrase))


def take_rewriting() -> str:
    """What has been noted since the last time, as one phrase."""
    text = "; ".join(sorted(_phrases))
    _phrases.clear()
    return text
