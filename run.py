"""Set up everything that napari-gestalt needs, in .venv, and then run it.

python run.py demo             open napari on a segmented sample; with no display, save demo.png
python run.py check            run the linter, the format check and the type checker
python run.py test [ARGUMENTS] run the tests, in parallel; the arguments go to pytest
"""

import ast
import hashlib
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
UV_ENVIRONMENT = ROOT / ".venv-uv"
INTERPRETER = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = ENVIRONMENT / INTERPRETER
# Run from inside the environment, sys.executable may be about to be deleted.
BASE_PYTHON = getattr(sys, "_base_executable", sys.executable)
STAMP = ENVIRONMENT / "gestalt-stamp"
UNFINISHED = "unfinished"
OLDEST_PYTHON = (3, 11)
MOST_TEST_WORKERS = 4  # Each holds napari, and some tests start processes of their own.

CHECKS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy", "--strict", "src"]]
# uv does not read pip's settings. These are their names in its environment.
PIP_SETTINGS = {
    "cert": "SSL_CERT_FILE",
    "find-links": "UV_FIND_LINKS",
    "index-url": "UV_DEFAULT_INDEX",
}

XVFB_PACKAGES = ["xauth", "xvfb"]
QT_PACKAGES = [
    "fonts-dejavu-core",
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libgl1-mesa-dri",
    "libglib2.0-0",
    "libglx-mesa0",
    "libgssapi-krb5-2",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-image0",
    "libxcb-keysyms1",
    "libxcb-randr0",
    "libxcb-render-util0",
    "libxcb-shape0",
    "libxcb-xinerama0",
    "libxkbcommon-x11-0",
]


def main(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    if not arguments or arguments[0] not in ("demo", "check", "test"):
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("napari-gestalt needs Python {}.{} or later.".format(*OLDEST_PYTHON))

    name, *extra = arguments
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    virtual_screen = sys.platform == "linux" and (
        name == "test" or (name == "demo" and not has_display)
    )
    install_system_packages(virtual_screen)
    if virtual_screen and not shutil.which("xvfb-run"):
        sys.exit("Install Xvfb and xvfb-run with your system's package manager, and try again.")
    prepare_environment()

    if name == "check":
        return max(subprocess.call([str(PYTHON), "-m", *check], cwd=ROOT) for check in CHECKS)
    if name == "test":
        parallel = ["-n", "logical", f"--maxprocesses={MOST_TEST_WORKERS}", "--dist=worksteal"]
        command = [str(PYTHON), "-m", "pytest", *parallel, *extra]
    else:
        screenshot = ["--screenshot", "demo.png"] if virtual_screen else []
        command = [str(PYTHON), "-m", "napari_gestalt.demo", *screenshot, *extra]
    variables = dict(os.environ)
    # The binding of the extra "qt", unless another is asked for. pytest-qt must take the same.
    variables["PYTEST_QT_API"] = variables.setdefault("QT_API", "pyside6")
    if virtual_screen:
        command = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", *command]
        # On a Wayland desktop, Qt and OpenGL would pass the virtual screen by.
        variables.pop("WAYLAND_DISPLAY", None)
        variables.update(QT_QPA_PLATFORM="xcb", XDG_SESSION_TYPE="x11")
    return subprocess.call(command, cwd=ROOT, env=variables)


def install_system_packages(virtual_screen: bool) -> None:
    """On Debian and its relatives, install what is missing, or stop and say how to."""
    if sys.platform != "linux" or not shutil.which("apt-get"):
        return
    wanted = QT_PACKAGES + (XVFB_PACKAGES if virtual_screen else [])
    if not importlib.util.find_spec("ensurepip"):
        wanted.append("python{}.{}-venv".format(*sys.version_info))
    missing = sorted(set(wanted) - installed_packages())
    if not missing:
        return

    sudo = [] if os.geteuid() == 0 else ["sudo"]
    update = ["apt-get", "update"]
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    if sudo and not succeeds(["sudo", "-n", "true"]):
        line = " && ".join(shlex.join(sudo + step) for step in (update, install))
        sys.exit(f"Some system packages are missing. Run this line, and try again:\n\n{line}")
    print("Installing", *missing, flush=True)
    # One unreachable source fails the update, though the others may have all that we need.
    subprocess.call(sudo + update)
    subprocess.check_call([*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *install])


def installed_packages() -> set[str]:
    """The names of the installed Debian packages, with the older names that they stand in for."""
    listing = subprocess.check_output(
        ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Provides}\n"], text=True
    )
    rows = (re.split(r"[ ,]+", line) for line in listing.splitlines())
    return {name for status, *names in rows if status == "installed" for name in names}


def prepare_environment() -> None:
    """Make the environment, or bring it up to date. One that is half made starts afresh."""
    # The install is editable, so only a move or a change in these files calls for another.
    inputs = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "napari.yaml")]
    wanted = hashlib.sha256(b"\0".join([bytes(ROOT), *inputs])).hexdigest()
    stamp = STAMP.read_text() if STAMP.exists() else None
    if stamp == wanted and succeeds([str(PYTHON), "-c", "import napari"]):
        return

    print(f"Setting up {ENVIRONMENT}. The first time takes a few minutes.", flush=True)
    uv, variables = find_uv(), pip_settings() | dict(os.environ)
    configuration = ENVIRONMENT / "pyvenv.cfg"
    damaged = stamp in (wanted, UNFINISHED) or not configuration.exists()
    if damaged or not succeeds([str(PYTHON), "-m", "pip", "--version"]):
        configuration.unlink(missing_ok=True)  # First, so that a half-cleared one shows as damaged.
        shutil.rmtree(ENVIRONMENT, ignore_errors=True)
        create = ["venv", "-q", "--seed", "--allow-existing", "--python", BASE_PYTHON]
        subprocess.check_call([*uv, *create, str(ENVIRONMENT)], cwd=ROOT, env=variables)
    STAMP.write_text(UNFINISHED)
    # Compiled later, on import, a dependency's syntax warnings would be errors in the tests.
    install = ["pip", "install", "-q", "--compile-bytecode", "--python", str(PYTHON)]
    project = ["--reinstall-package", "napari-gestalt", "-e", ".[formats,learn,qt,test]"]
    subprocess.check_call([*uv, *install, *project], cwd=ROOT, env=variables)
    STAMP.write_text(wanted)


def find_uv() -> list[str]:
    """The command that runs uv. If the machine has none, pip installs a private one."""
    if uv := shutil.which("uv"):
        return [uv]
    python = str(UV_ENVIRONMENT / INTERPRETER)
    if not succeeds([python, "-m", "uv", "--version"]):
        subprocess.check_call([BASE_PYTHON, "-m", "venv", "--clear", str(UV_ENVIRONMENT)])
        subprocess.check_call([python, "-m", "pip", "install", "-q", "uv"])
    return [python, "-m", "uv"]


def pip_settings() -> dict[str, str]:
    """Where pip is set to find packages, as variables for uv."""
    private = UV_ENVIRONMENT / INTERPRETER
    command = [str(private) if private.exists() else BASE_PYTHON, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, text=True).stdout  # Empty with no pip.
    settings = dict(line.split("=", 1) for line in listing.splitlines() if "=" in line)
    variables = {}
    for section in ("global", "install", ":env:"):  # Each overrides the one before.
        for name, variable in PIP_SETTINGS.items():
            if quoted := settings.get(f"{section}.{name}"):
                value = ast.literal_eval(quoted)
                variables[variable] = ",".join(value.split()) if name == "find-links" else value
    return variables


def succeeds(command: list[str]) -> bool:
    """Run a command silently. A program that does not exist has failed."""
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up stopped, because this failed: {shlex.join(error.cmd)}")
    except KeyboardInterrupt:
        sys.exit(130)
