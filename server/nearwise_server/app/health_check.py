"""The image's health check. It asks the metrics port, which needs neither a key nor TLS."""

import os
import sys
from http.client import HTTPConnection


def main() -> None:
    connection = HTTPConnection(os.environ["NEARWISE_METRICS"], timeout=4)
    try:
        connection.request("GET", "/metrics")
        is_ready = b"\nnearwise_ready 1" in connection.getresponse().read()
    except OSError as error:
        sys.exit(f"no answer: {error}")
    sys.exit(0 if is_ready else "not ready")


if __name__ == "__main__":
    main()
