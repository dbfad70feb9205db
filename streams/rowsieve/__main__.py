import sys

from rowsieve.cli import main

sys.exit(main())
