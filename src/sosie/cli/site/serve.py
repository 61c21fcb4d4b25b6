"""`sosie site serve`."""

import sosie
from sosie.cli import listening
from sosie.cli.site.arguments import Folder


def serve(
    folder: Folder,
    port: listening.Port = listening.PORT,
    host: listening.Host = listening.HOST,
    certificate: listening.Certificate = None,
    key: listening.Key = None,
) -> None:
    """Take researchers' requests, and serve their page and the steward's.

    \b
    Example:
      sosie site serve hospital --port 8000
    """
    sosie.open_site(folder).serve(host=host, port=port, certificate=certificate, key=key)
