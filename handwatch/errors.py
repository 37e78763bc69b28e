"""The error that users are meant to read."""


class UserError(Exception):
    """A mistake that the user can mend. Its text names the file, the place and the cure."""


def os_error_text(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}; check the path" if error.filename else str(error)
