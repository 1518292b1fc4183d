"""The command: arguments in, a call, output. Heavy libraries load only once a command runs."""

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Sequence

import click

from farout.cli.commands import farout
from farout.core.errors import FaroutError


def run(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 0 done, 1 a check failed, 2 an error."""
    try:
        return farout.main(arguments, "farout", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.Abort:
        return 130
    except click.ClickException as error:
        message = " ".join(error.format_message().split())
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "out of memory; check fewer columns with -c"
    except FaroutError as error:
        message = str(error)
    except Exception:
        traceback.print_exc()
        message = "this is a fault in farout, not in your data; please report it with the above"
    from farout.render.text import harmless

    click.echo(f"farout: {harmless(message)}", err=True)
    return 2


class _WithoutPandas:
    """PyArrow imports pandas if it can, which takes longer than all the rest of a small job."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the farout command runs without pandas", name=name)


def main() -> None:
    # Start-up is most of a small job. BLAS threads spin as they load, and then compete with ours;
    # the collector would walk every imported module again and again, and once more at exit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if not any(argument.startswith("--scheduler") for argument in sys.argv):  # Dask needs it
        sys.meta_path.insert(0, _WithoutPandas)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run())
