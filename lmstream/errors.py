"""The errors that lmstream raises on purpose. Each message names the cause."""


class LmstreamError(Exception):
    """The root of every error that is meant for a user's eyes."""


class OptionsError(LmstreamError, ValueError):
    """A model option is out of range, or cannot go with another."""


class TrainingError(LmstreamError, ValueError):
    """The examples cannot make a model."""


class ModelFileError(LmstreamError):
    """Bytes that should hold a model are damaged, or in a newer format."""
