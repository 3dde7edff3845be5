"""Builds the kernel; the rest of the package is described in pyproject.toml."""

import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

flags = [] if sys.platform == "win32" else ["-O3", "-g0"]
kernel = Extension(
    "symid._kernel",
    ["kernels/_kernel.pyx"],
    include_dirs=["kernels"],
    depends=sorted(glob("kernels/*.pyx") + glob("kernels/*.pxi") + glob("kernels/*.h")),
    extra_compile_args=flags,
)
search = Extension("symid._search", ["kernels/_search.pyx"], extra_compile_args=flags)

setup(ext_modules=cythonize([kernel, search], build_dir="build"))
