"""`python -m kg_llamaindex` is the kg command."""

import sys

from kg_llamaindex.cli.main import main

sys.exit(main())
