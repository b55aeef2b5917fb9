"""The time and memory of the commands that read a whole history: python -m benchmarks.commands"""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import uvloop

from benchmarks.load import redaction
from benchmarks.on_call import install_with_idle_tools, new_minds, senders
from benchmarks.scale import fill, run_chosen
from tests.support.forking import NOEMA

_MINDS, _EVENTS = 20, 50_000
_LOOK_EVERY_S = 0.2


def incidents(install, share):
    names = new_minds(install, _MINDS)

    async def live():
        async with senders(install, names) as minds:
            await fill(install, minds, _EVENTS * share)

    uvloop.run(live())
    return names[0]


def samples(install, share):
    with TemporaryDirectory() as home:
        folder = redaction.make_folder(Path(home), round(redaction.SIZE * share))
        install.stop()
        shutil.rmtree(install.folder)
        shutil.move(folder, install.folder)
    install.start()
    return redaction.MIND


HISTORIES = {each.__name__: each for each in (incidents, samples)}


def largest_process_mb():
    """Resident, of the command and the install. The servers are left out."""
    sizes = [0]
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.name() not in ("nats-server", "postgres"):
                sizes.append(process.memory_info().rss / 1e6)
    return max(sizes)


def time_command(install, *arguments):
    started, largest = time.perf_counter(), 0
    command = [*NOEMA, *map(str, arguments)]
    with subprocess.Popen(command, env=install.environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            largest = max(largest, largest_process_mb())
            time.sleep(_LOOK_EVERY_S)
    assert process.returncode == 0, command
    print(f"  {arguments[0]:10}{time.perf_counter() - started:6.1f} s{largest:6.0f} MB", flush=True)


def measure(name, share):
    with TemporaryDirectory() as folder:
        home = Path(folder)
        backup, export = home / "backup", home / "export"
        with install_with_idle_tools(home) as install:
            mind = HISTORIES[name](install, share)
            # Started afresh, so that what the filling took is not counted.
            install.stop()
            install.start()
            print(f"{name}:", flush=True)
            time_command(install, "backup", backup)
            time_command(install, "verify")
            time_command(install, "rebuild")
            time_command(install, "snapshot", mind)
            time_command(install, "replay", mind)
            time_command(install, "export", mind, "--output", export)
            time_command(install, "fork", mind, "forked")
            time_command(install, "import", export, "--as", "imported")
        time_command(install, "restore", backup, "--data", home / "restored")
        for file in (backup, export):
            print(f"  the {file.name} is {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    run_chosen(measure, HISTORIES, __doc__)
