"""Compiles the modules named in waitlens/compiled.py with mypyc. Where that fails, waitlens installs without them."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

compiled = SimpleNamespace(**runpy.run_path(str(Path(__file__).parent / "src/waitlens/compiled.py")))

# Libraries are left out, so that the code is the same whichever of them are installed.
_CHECKING = ("--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent")


class Compile(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (os.environ.get(compiled.SWITCH) or compiled.is_in_use()):
            said = subprocess.run(
                [sys.executable, __file__], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            if said.returncode:
                why = said.stdout.decode(errors="replace")[-500:]
                self.app.display_warning(f"waitlens was not compiled, and will be slower: {why}")
        if compiled.is_in_use() and version != "editable":
            build_data.update(infer_tag=True, pure_python=False)
            build_data["artifacts"].append(f"{compiled.folder().relative_to(self.root)}/")


def _compile() -> None:
    from mypyc.build import mypycify
    from setuptools import setup

    shutil.copytree(compiled.PACKAGE, "waitlens", ignore=shutil.ignore_patterns("_compiled", "__pycache__"))
    sources = [f"{name.replace('.', '/')}.py" for name in compiled.MODULES]
    extensions = mypycify([*_CHECKING, *sources], opt_level="1", debug_level="0", group_name=compiled.LIBRARY)
    for extension in extensions:
        extension.extra_compile_args = [
            *(flag for flag in extension.extra_compile_args if flag != "-Werror"),
            "-ffp-contract=off",  # a fused multiplication would round otherwise than Python does
        ]
    setup(ext_modules=extensions, packages=[], script_args=["build_ext", "--build-lib", "built"])

    Path("flat").mkdir()
    for path in Path("built").rglob("*.so"):
        path.rename(Path("flat", ".".join(path.relative_to("built").parts)))
    shutil.rmtree(compiled.folder().parent, ignore_errors=True)
    partial = shutil.copytree("flat", compiled.folder().with_suffix(".partial"))
    partial.rename(compiled.folder())


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        _compile()
