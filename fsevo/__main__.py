import sys

from fsevo.cli import main

sys.exit(main())
