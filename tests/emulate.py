"""Run tests on another system's Python: `python tests/emulate.py windows|arm [pytest's flags]`.

It needs x86-64 Linux. The interpreter, its packages and its kernels are kept in `.venv-windows`
or `.venv-arm`, which is set up again when the requirements or this file change.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
AREAS = (
    "tests/engine tests/jit tests/envs tests/records tests/arena tests/cli tests/test_workers.py"
)
PYTHON = "3.11"  # From 3.12, `platform` calls a function that Wine 8 lacks.
GLIBC_MINOR = 28


def require(program, source):
    if not shutil.which(program):
        sys.exit(f"{program} is not on PATH; install {source}")


def run(*command, **variables):
    words = [str(word) for word in command]
    environment = os.environ | variables
    if subprocess.run(words, cwd=ROOT, env=environment, check=False).returncode:
        sys.exit(f"the set-up failed at: {shlex.join(words)}")


def install_python(prefix, platform, *packages):
    require("micromamba", "it as https://mamba.readthedocs.io describes")
    run(
        *("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--platform", platform),
        *("--override-channels", "--channel", "conda-forge", f"python={PYTHON}", *packages),
        CONDA_OVERRIDE_GLIBC=f"2.{GLIBC_MINOR}",
    )


def install_wheels(target, platforms, *requirements):
    run(
        *(sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-compile"),
        *("--target", target, "--only-binary=:all:", "--python-version", PYTHON),
        *(f"--platform={platform}" for platform in platforms),
        *requirements,
    )


def install_project(target, platforms, *others):
    pinned = ("--constraint", "constraints.txt", "--editable", ".")
    install_wheels(target, platforms, *pinned, "hypothesis", "pandas", "pytest", *others)


def set_up_windows(home):
    install_python(home / "python", "win-64")
    packages = home / "python/Lib/site-packages"
    # pip reads a requirement's conditions as on Linux, so it leaves out those for Windows.
    install_project(packages, ["win_amd64"], "colorama", "tzdata")
    # Later builds need bcryptprimitives.dll, which Wine 8 lacks.
    install_wheels(packages, ["win_amd64"], "--no-deps", "safetensors==0.4.2")
    settings = {
        "WINEPREFIX": home / "wine",
        "WINEDEBUG": "-all",
        "WINEPATH": home / "python/Library/bin",
        # Microsoft's C library, since Wine's lacks functions that NumPy calls. No downloads of
        # Mono or Gecko, and no entries in the desktop's menus.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
    }
    run("wine", "winecfg", "-v", "win10", **settings)
    write_launcher(home, ["wine", home / "python/python.exe"], **settings)


def set_up_arm(home):
    prefix = home / "python"
    install_python(prefix, "linux-aarch64", f"sysroot_linux-aarch64=2.{GLIBC_MINOR}", "libstdcxx")
    platforms = [f"manylinux_2_{minor}_aarch64" for minor in range(17, GLIBC_MINOR + 1)]
    platforms.append("manylinux2014_aarch64")
    install_project(prefix / f"lib/python{PYTHON}/site-packages", platforms)
    # `-0` makes the launcher `sys.executable`, so that child processes are emulated too.
    write_launcher(
        home,
        ["qemu-aarch64-static", "-0", home / "launch", prefix / "bin/python"],
        PYTHONHOME=prefix,
        QEMU_CPU="cortex-a72",
        QEMU_LD_PREFIX=prefix / "aarch64-conda-linux-gnu/sysroot",
        QEMU_SET_ENV=f"LD_LIBRARY_PATH={prefix / 'lib'}",
    )


def write_launcher(home, command, **variables):
    """`launch` takes the arguments that `python` does."""
    lines = ["#!/bin/sh"]
    lines += [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]
    lines.append(f'exec {shlex.join(map(str, command))} "$@"\n')
    (home / "launch").write_text("\n".join(lines))
    (home / "launch").chmod(0o755)


SYSTEMS = {
    "windows": ("wine", "Debian's packages wine and wine64", set_up_windows),
    "arm": ("qemu-aarch64-static", "Debian's package qemu-user-static", set_up_arm),
}


def recipe_digest(home):
    sources = (ROOT / "pyproject.toml", ROOT / "constraints.txt", Path(__file__))
    return hashlib.sha256(bytes(home) + b"".join(map(Path.read_bytes, sources))).hexdigest()


def main(system, *arguments):
    emulator, source, set_up = SYSTEMS[system]
    require(emulator, source)
    home = ROOT / f".venv-{system}"
    ready = home / f".has-{recipe_digest(home)[:16]}"
    if not ready.exists():
        print(f"Setting up {home.name}...", flush=True)
        for stamp in home.glob(".has-*"):
            stamp.unlink()
        shutil.rmtree(home / "python", ignore_errors=True)
        set_up(home)
        ready.touch()
    command = [home / "launch", "-m", "pytest", "-rsfE", "-m", "not browser"]
    command += ["-o", f"testpaths={AREAS}", "-o", f"cache_dir={home.name}/pytest", *arguments]
    if not (sys.stdout.isatty() and sys.stderr.isatty()):
        # Under Wine, Python does not start if its output is a file of Linux's.
        command = ["bash", "-o", "pipefail", "-c", '"$@" 2>&1 | cat', "bash", *command]
    drive = "Z:" if system == "windows" else ""  # Where Wine shows Linux's files.
    variables = {
        "PYTHONPATH": f"{drive}{ROOT}",
        # Compiling is slow in emulation: keep its results, apart from the host's.
        "NUMBA_CACHE_DIR": f"{drive}{home}/kernels",
        "PYTHONPYCACHEPREFIX": f"{drive}{home}/bytecode",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    os.chdir(ROOT)
    os.execvpe(command[0], command, os.environ | variables)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in SYSTEMS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
