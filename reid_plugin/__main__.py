"""`python -m reid_plugin`."""

import sys

from reid_plugin.cli import main

sys.exit(main())
