"""`python -m generaser_core`, the form of the command that `accelerate launch -m` takes."""

import sys

from .cli import main

sys.exit(main())
