"""ctsel's pytest plugin, which is made of the modules below. PYTEST_DONT_REWRITE

`CTSEL_PLUGINS` adds `ctsel_choice` for a run of some tests, and `ctsel_record` for `ctsel collect`.
"""

import importlib
import os
import sys

pytest_plugins = ["ctsel_setups", "ctsel_outcomes", *os.environ["CTSEL_PLUGINS"].split()]

# pytest would take longer to import them itself, and their bytecode would never be read.
users_choice = sys.dont_write_bytecode
sys.dont_write_bytecode = True
for module in ["ctsel_installed", *pytest_plugins]:
    importlib.import_module(module)
sys.dont_write_bytecode = users_choice
