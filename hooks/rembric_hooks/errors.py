"""The errors that are expected, and so are shown without a traceback."""


class RembricError(Exception):
    """A fault whose message names the cause and, where there is one, the remedy."""


class UsageError(RembricError):
    """The command line asks for something that makes no sense; commands exit 2."""
