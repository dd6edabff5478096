"""The exceptions. Each is also the built-in one that Python code would expect."""


class Error(Exception):
    """A call into the library failed, and changed nothing."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class ArgumentError(Error, ValueError):
    """An argument is out of range, or belongs to another graph."""


class FileError(Error, OSError):
    """The system refused a file operation, or a source file changed."""


class MissingFileError(FileError, FileNotFoundError):
    """The model's file does not exist."""


class FormatError(Error, ValueError):
    """The input is not a well-formed ONNX model."""


class NotFoundError(Error, KeyError):
    """The model has nothing of that name."""


class ExistsError(Error, ValueError):
    """A name that must be free is taken."""


class GraphError(Error, RuntimeError):
    """The graph is, or would become, invalid."""


class LimitError(Error, ValueError):
    """A limit on nesting, count or size was passed."""


class UnsupportedError(Error, NotImplementedError):
    """The request is well formed, but the library cannot do it."""


class RunError(Error, RuntimeError):
    """ONNX Runtime refused a model, or its inputs."""
