"""The errors that reach a user as a message, never as a traceback."""


class KilnError(Exception):
    """Bad input or a refused step. The message names the cause and the mend."""


class UnavailableError(KilnError):
    """A service did not answer, and may do so later."""
