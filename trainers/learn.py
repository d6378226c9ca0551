"""`ray job submit -- python trainers/learn.py --store URL ...`, with the options of `reid-plugin learn`."""

import sys

from reid_plugin.cli import main

if __name__ == "__main__":
    sys.exit(main(["learn", *sys.argv[1:]]))
