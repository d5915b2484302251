import sys

from braid_cli.main import main

sys.exit(main())
