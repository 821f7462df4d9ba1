import subprocess
import sys


def test_a_first_label_imports_only_what_it_needs(tmp_path):
    program = (
        "import sys, phenolake; from phenolake_jobs.cli.main import main\n"
        "phenolake.example('tumours').to_csv(sys.argv[1], index=False)\n"
        "try: main(['label', '--lake=atlas', sys.argv[1]])\n"
        "except SystemExit: print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "t.csv"], capture_output=True, text=True)
    assert "breast cancer" in done.stdout, done.stderr
    heavy = {
        "numba",
        "pydantic",
        "scipy.special",
        "scipy.sparse",
        "phenolake.signatures",
        "phenolake.markers",
    }
    assert not heavy & set(done.stdout.split())
