"""Runs a module of this package in any interpreter: `python launch.py MODULE ARGUMENTS...`.

The package's parent may be another environment's site-packages, so it stays off the path.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    package = Path(__file__).parent
    sys.path[:] = [folder for folder in sys.path if Path(folder) != package.resolve()]
    spec = importlib.util.spec_from_file_location("opjury", package / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["opjury"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["opjury"])
    try:
        module = importlib.import_module(f"opjury.{sys.argv.pop(1)}")
    except ModuleNotFoundError as error:
        print(f"{sys.executable} lacks {error.name}; name another with --python", file=sys.stderr)
        sys.exit(2)
    sys.exit(module.main())
