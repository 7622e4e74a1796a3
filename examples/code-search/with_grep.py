"""Answers with grep. It searches for a module by its last name, since an import may be relative."""

from pathlib import Path

from meter import FIXTURE, follow, module_at, serve


def answer(meter, kind, subject):
    def grep(flags, pattern, files="*/*.py"):
        paths = sorted(Path(FIXTURE, "repo").glob(files))
        folder, names = files.split("/")
        argv = ["grep", "-rE", flags, f"--include={names}", "-e", pattern, folder.replace("*", ".")]
        lines = meter.run(argv, "repo", sum(path.stat().st_size for path in paths))
        return [line.removeprefix("./") for line in lines]

    def importers(names):
        nouns = "|".join(sorted({name.split(".")[1] for name in names}))
        hits = [line.split(":", 1) for line in grep("-H", rf"^from \w*\.({nouns}) ")] if names else []
        return list(dict.fromkeys(module_at(path) for path, text in hits if imported(path, text) in names))

    if kind == "owner":
        return map(module_at, grep("-l", rf"^def {subject}\("))
    if kind == "dependencies":
        path = f"{subject.replace('.', '/')}.py"
        return [imported(path, text) for text in grep("-h", "^from ", path)]
    if kind == "leaves":
        return map(module_at, grep("-L", "^from ", f"{subject}/*.py"))
    if kind == "planned":
        return [line.split()[-1] for line in grep("-h", r"^- \[ \]", f"{subject}/ROADMAP.md")]
    return follow(importers, kind, subject)


def imported(path, line):
    name = line.split()[1]
    return path.split("/")[0] + name if name.startswith(".") else name


serve(answer)
