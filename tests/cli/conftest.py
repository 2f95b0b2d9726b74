import pytest

from agents.cli import main
from agents.play.console import Console


@pytest.fixture
def fool(capsys, monkeypatch, tmp_path):
    """Run a command in a fresh folder. An entry may be a function of the output so far."""
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)

    def run(command, entries=(), status=0):
        entries, out, err = iter(entries), [], []

        def output():
            captured = capsys.readouterr()
            out.append(captured.out)
            err.append(captured.err)
            return "".join(out)

        def ask(console, prompt):
            print(prompt)
            entry = next(entries, EOFError)
            if entry in (EOFError, KeyboardInterrupt):
                raise entry
            return entry(output()) if callable(entry) else entry

        monkeypatch.setattr(Console, "ask", ask)
        assert main(command.split()) == status
        return output() + "".join(err)

    return run
