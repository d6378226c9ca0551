"""`ray job submit -- python trainers/iranet.py CONFIG`, with the options of `reid-plugin train`."""

import sys

from reid_plugin.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
