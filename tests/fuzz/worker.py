"""One family's fuzzing or replay, in a process of its own, on whichever build is first on the path."""

import sys
import traceback
from hashlib import sha256
from pathlib import Path

MAX_INPUT_BYTES = 2048
HANG_SECONDS = 30


def kind_of(error):
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"


def fuzz(folder, seconds):
    import atheris

    with atheris.instrument_imports(include=["otelconv"]):
        from tests.fuzz.targets import CHECKS, WORDS, seeds

    corpus, findings = folder / "corpus", folder / "findings"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds(folder.name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    (folder / "words").write_text("".join('"\\x' + word.hex("x").replace("x", "\\x") + '"\n' for word in WORDS))
    shortest = {}

    def attempt(data):
        try:
            CHECKS[folder.name](data)
        except Exception as error:
            kind = kind_of(error)
            if len(data) < shortest.get(kind, sys.maxsize):
                shortest[kind] = len(data)
                (findings / kind).write_bytes(data)
                (findings / f"{kind}.txt").write_text(traceback.format_exc(), errors="replace")

    flags = {
        "max_total_time": seconds,
        "max_len": MAX_INPUT_BYTES,
        "timeout": HANG_SECONDS,
        "dict": folder / "words",
        "artifact_prefix": f"{findings}/",
    }
    atheris.Setup([sys.argv[0], str(corpus), *(f"-{name}={value}" for name, value in flags.items())], attempt)
    atheris.Fuzz()


def replay(folder):
    from tests.fuzz.targets import CHECKS

    for path in sorted(path for path in folder.glob("*/*") if path.suffix != ".txt"):
        try:
            outcome = sha256(repr(CHECKS[folder.name](path.read_bytes())).encode()).hexdigest()[:16]
        except Exception as error:
            outcome = f"fails with {kind_of(error)}"
        print(path, outcome, flush=True)


if __name__ == "__main__":
    # Last, so that it gives `tests` but does not hide the build under test.
    sys.path.append(str(Path(__file__).parents[2]))
    {"fuzz": fuzz, "replay": replay}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
