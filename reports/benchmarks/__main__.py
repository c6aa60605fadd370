"""python -m reports.benchmarks [TOPIC ...] [--quick]: a full run rewrites results/TOPIC.md."""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
TOPICS = sorted({module.name for module in pkgutil.iter_modules([str(HERE)])} - {"__main__", "harness"})


def main() -> None:
    parser = argparse.ArgumentParser(description="Run certify and its peers side by side.")
    parser.add_argument(
        "topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; default: all"
    )
    parser.add_argument("--quick", action="store_true", help="run a few small cases and write nothing")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"unknown topic {unknown.pop()}")
    for topic in options.topics or TOPICS:
        tables = import_module(f"reports.benchmarks.{topic}").run(options.quick)
        page = "\n\n".join([f"# `python -m reports.benchmarks {topic}`", *(t.markdown() for t in tables)])
        print(page)
        if not options.quick:
            (HERE / "results").mkdir(exist_ok=True)
            (HERE / "results" / f"{topic}.md").write_text(page + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
