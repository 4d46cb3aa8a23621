"""Run AppWorld's own downloader in the working directory, from another address if one is given."""

import sys

from appworld import download

if len(sys.argv) > 1:
    download.S3_BASE_URL = sys.argv[1].rstrip("/") + "/"
download.download_data()
