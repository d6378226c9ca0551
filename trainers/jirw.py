"""`ray job submit -- python trainers/jirw.py --dataset NAME ...`, with the options of `reid-plugin fit-pairs`."""

import sys

from reid_plugin.cli import main

if __name__ == "__main__":
    sys.exit(main(["fit-pairs", *sys.argv[1:]]))
