"""What the site says when it refuses, and to whom it may be said."""

from sosie.errors import InputError, SosieError


class RefusedError(InputError):
    """Fit for whoever asked: it tells nothing about real data or the host. `status` is HTTP's."""

    status = 400


class NotAdmittedError(RefusedError):
    status = 401

    def __init__(self) -> None:
        super().__init__("The token is missing, wrong, expired or revoked. Ask the steward.")


class NotFoundError(RefusedError):
    """Says the same about what does not exist and what is somebody else's."""

    status = 404


class TooManyError(RefusedError):
    status = 429


class FolderError(SosieError):
    """The site's folder is unusable. The text names files, so it is for the steward alone."""

    exit_code = 2
