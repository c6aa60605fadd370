"""The one error that bad input raises."""


class InputError(ValueError):
    """The data or an argument can't be used. The message names the row, column or argument."""
