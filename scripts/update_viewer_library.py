"""Copy a release of 3d-force-graph into the viewer, with the licence of each package that it bundles. Needs npm.

python scripts/update_viewer_library.py VERSION
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

LIBRARY = "3d-force-graph"
VENDOR = Path(__file__).parent.parent / "graphpalace_plugins/viewer/vendor"


def install(folder: str, *packages: str) -> None:
    subprocess.run(
        ["npm", "install", "--prefix", folder, "--no-package-lock", "--ignore-scripts", *packages], check=True
    )


def bundled(source_map: Path) -> list[str]:
    sources = json.loads(source_map.read_text(encoding="utf-8"))["sources"]
    return sorted({name for source in sources for name in re.findall(r"node_modules/((?:@[^/]+/)?[^/]+)", source)})


def licence(package: Path) -> str:
    return min(package.glob("LICEN[CS]E*")).read_text(encoding="utf-8").strip()


def update(version: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        modules = Path(folder) / "node_modules"
        install(folder, f"{LIBRARY}@{version}")
        built = modules / LIBRARY / "dist"
        packages = bundled(built / f"{LIBRARY}.js.map")
        if build_tools := [name for name in packages if not (modules / name).exists()]:
            install(folder, *build_tools)
        shutil.copyfile(built / f"{LIBRARY}.min.js", VENDOR / f"{LIBRARY}.min.js")
        sections = [f"{name}\n{'=' * len(name)}\n\n{licence(modules / name)}\n" for name in (LIBRARY, *packages)]
        (VENDOR / "LICENSES.txt").write_text("\n\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    update(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
