"""Cases from every source, as people really save them, come through unchanged."""

import csv
import gzip
import io
import json

import openpyxl
import pytest

CELLS = [
    "007",
    "N/A",
    "None",
    "1.10",
    "no",
    "{# {{7*7}} ${HOME} $(id) {x}",
    "你好，世界",
    'two\nlines, "quoted"',
    " padded ",
]
ROWS = [["id", "question", "answer"], *([f"c{number}", cell, cell] for number, cell in enumerate(CELLS))]
SUITE = {
    "input": "{{ question }}",
    "target": {"command": ["cat"]},
    "checks": [{"equals": "{{ answer }}", "exact": True}],
}


def delimited(rows, delimiter=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(rows)
    return text.getvalue()


def workbook(rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
FILES = {
    "plain.csv": delimited(ROWS).encode(),
    "bom-crlf.csv": delimited(ROWS, end="\r\n").encode("utf-8-sig"),
    "semicolons.csv": delimited(ROWS, ";").encode(),
    "tabs.tsv": delimited(ROWS, "\t").encode(),
    "excel-unicode.txt": delimited(ROWS, "\t", "\r\n").encode("utf-16"),
    "blank-rows.csv": delimited([[], ROWS[0], ["", "", ""], *ROWS[1:], [], ["", "", ""]]).encode(),
    "titled.csv": delimited([["Support questions, March"], [], *ROWS], ";").encode(),
    "headers.csv": delimited([[" ID", "Question ", "ANSWER", ""], *ROWS[1:]]).encode(),
    "packed.csv.gz": gzip.compress(delimited(ROWS).encode()),
    "book.xlsx": workbook([["Questions"], [], *ROWS]),
    "list.json": json.dumps(OBJECTS).encode(),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, OBJECTS)).encode("utf-8-sig"),
    "inline.yaml": json.dumps([{"id": row["id"], "vars": row} for row in OBJECTS]).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_table_gives_the_same_cases(project, name):
    project.write(name, FILES[name])
    assert project.run(SUITE | {"cases": name}).code == 0
    assert [(row["case"], row["output"]) for row in project.rows()] == [(row[0], row[1]) for row in ROWS[1:]]


def test_unquoted_words_in_a_suite_stay_as_typed(project):
    project.run("""
        cases: [{id: 007, vars: {a: 007, b: no, c: 1.10, d: 1e3, e: 2027-01-02, f: 7, g: true}}]
        target: {command: [echo, "{{ a }}", "{{ b }} {{ c }}", "{{ d }}", "{{ e }}", "{{ f + 1 }}", "{{ g }}", 1.10]}
        checks: [{contains: 1.10}, {contains: no}]
    """)
    assert [(r["case"], r["output"]) for r in project.rows()] == [("007", "007 no 1.10 1e3 2027-01-02 8 true 1.10\n")]


def test_data_is_not_code_in_an_argument_the_environment_or_a_pattern(project):
    case = {"vars": {"value": CELLS[5] + " a.c (", "words": ["-n", "two words"]}, "env": {"VALUE": "{{ value }}"}}
    script = 'printf "%s|%s|%s|%s" "$0" "$VALUE" "$1" "$2"'
    target = {"command": ["sh", "-c", script, "{{ value }}", "{{ words }}"]}
    checks = [{"matches": r"^{{ value }}\|{{ value }}\|-n\|two words$"}, {"not_matches": "{{ 'a.c' }}x|{{ '...' }}"}]
    assert project.run({"cases": [case], "target": target, "checks": checks}).code == 0


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", "id,question,answer\na,caf\xe9,x\n".encode("cp1252"), "encoding: cp1252"),
        ("a.csv", b"id,question,answer,answer\na,b,c,d\n", "a.csv:1: there are two columns named `answer`"),
        ("a.csv", b'id,question,answer\na,b,b\nc,"open,x\nd,e,e\n', "a.csv:3: the quotes"),
        ("a.csv", b"id,question,answer\n", "holds no cases"),
        ("a.csv", b"id,question,answer\na,x,x\na,y,y\n", "a.csv:3: the case id `a` is already used at a.csv:2"),
        ("a.csv", b"id,question,anser\na,x,x\n", "`answer` is undefined. Did you mean `anser`?"),
        ("a.csv", b"id;question;answer\na;1;1,234\n", "`decimal: comma`"),
        ("a.csv", b"id;question;answer\na;3,5;1.200\n", "`decimal: comma`"),
        ("a.csv.gz", gzip.compress(b"id,question,answer\n" * 999)[:-20], "cannot be read"),
        ("a.json", b'[{"id": 1},\n{"id": 2,}]', "a.json:2: not valid JSON"),
        ("a.xlsx", b"not a workbook", "cannot be read as a workbook"),
        ("a.parquet", b"", "what kind of table"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(project, name, content, said):
    project.write(name, content)
    ran = project.run(SUITE | {"cases": name})
    assert ran.code == 2
    assert said in ran.err


def test_a_stated_encoding_and_decimal_comma_are_used(project):
    project.write("a.csv", "question;answer\ncaf\xe9 1234.5;1.234,5\n".encode("cp1252"))
    source = {"from": "a.csv", "encoding": "cp1252", "decimal": "comma"}
    assert project.run(SUITE | {"cases": [source], "checks": [{"number": "{{ answer }}"}, {"contains": "é"}]}).code == 0


def test_a_space_after_each_comma_belongs_to_the_delimiter(project):
    project.write("a.csv", 'id, question, answer\na, "x, y", "x, y"\n')
    project.run(SUITE | {"cases": "a.csv"})
    assert project.rows()[0]["output"] == "x, y"


def test_merged_cells_fill_their_rows_and_an_error_cell_is_not_blank(project):
    book = openpyxl.Workbook()
    for row in (["question", "answer"], ["a", "a"], ["a", None], ["#N/A", "#N/A"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(project.path / "a.xlsx")
    ran = project.run(SUITE | {"cases": "a.xlsx"})
    assert ran.trials() == {"PASS": 2}
    assert "spreadsheet error `#N/A`" in ran.json["rejected"][0]["reason"]


def test_several_sheets_are_refused_with_the_way_to_name_one_that_fits_the_command(project):
    book = openpyxl.Workbook()
    book.active.title = "First try"
    for sheet in (book.active, book.create_sheet("Second")):
        sheet.append(["question", "answer", "case", "arm", "score"])
        sheet.append(["a", "a", "1", "old", 1])
        sheet.append(["b", "b", "1", "new", 1])
    book.save(project.path / "a.xlsx")
    project.run(SUITE | {"cases": [{"from": "a.xlsx", "sheet": "Second"}]})
    assert len(project.rows()) == 2
    assert "`cases: [{from: a.xlsx, sheet: First try}]`" in project.run(SUITE | {"cases": "a.xlsx"}).err
    for command in (["compare"], ["calibrate"], ["rate", "agreement"]):
        assert "`--sheet 'First try'`" in project.cli(*command, "a.xlsx").err
    assert project.cli("compare", "a.xlsx", "--sheet", "First try").code == 0
    assert "Save the right one by itself" in project.cli("audit", "--rubric", "a.xlsx").err


def test_a_workbook_s_percentages_and_leading_zeros_are_as_typed(project):
    book = openpyxl.Workbook()
    book.active["B2"], book.active["C2"] = "question", "answer"
    typed = [("19%", 0.19, "0%"), ("7.25%", 0.0725, "0.0%"), ("00742", 742, "00000"), ("5", 5, '0"%"'), ("3", 3, "0")]
    for row, (text, number, form) in enumerate(typed, 3):
        book.active.cell(row, 2, text)
        book.active.cell(row, 3, number).number_format = form
    book.save(project.path / "a.xlsx")
    ran = project.run(SUITE | {"cases": "a.xlsx", "checks": [{"equals": "{{ answer }}"}]})
    assert ran.trials() == {"PASS": 5}


def test_bad_rows_are_rejected_with_their_lines_and_the_rest_run(project):
    project.write("a.jsonl", b'{"question": "a", "answer": "a"}\n{broken\n[1]\n{"question": "b"}\n')
    project.write("b.csv", "question,answer\na,b,c\n")
    ran = project.run(SUITE | {"cases": ["a.jsonl", "b.csv"]})
    assert (ran.code, ran.trials()) == (3, {"PASS": 1})
    assert [case["place"] for case in ran.json["rejected"]] == ["a.jsonl:2", "a.jsonl:3", "a.jsonl:4", "b.csv:2"]


def test_sources_patterns_filters_and_generators(project):
    for part in "ab":
        project.write(f"data/{part}.jsonl", [{"n": f"{part}{n}", "split": s, "my col": n} for n, s in enumerate("xy")])
    project.write("more/one.yaml", "- {id: from-yaml, input: {file: text.txt}}")
    project.write("more/text.txt", "{{ not a template }}")
    project.write(
        "make.py", "def build():\n    print('noise')\n    yield {'id': 'made', 'input': 6 * 7}\n    yield {'oops': 1}\n"
    )
    ran = project.run("""
        cases:
          - from: data/*.jsonl
            id: "{{ n }}"
            where: split == "y" and vars["my col"] > 0
            tags: {part: "{{ n[0] }}"}
          - from: more/*.yaml
          - generate: make:build
        vars: {input: default}
        target: {command: [cat]}
        checks: [{matches: .}]
    """)
    outputs = {row["case"]: row["output"] for row in project.rows()}
    assert outputs == {"a1": "default", "b1": "default", "from-yaml": "{{ not a template }}", "made": "42"}
    assert ran.json["cases"].items() >= {"read": 7, "kept": 4, "rejected": 1, "left_out": 2}.items()
    project.run(None, "--tag", "part=b")
    assert list(project.verdicts()) == ["b1"]


def test_a_generator_that_dies_midway_stops_the_run(project):
    project.write("make.py", "import os\ndef build():\n    yield {'input': 'a'}\n    os._exit(0)\n")
    ran = project.run({"cases": [{"generate": "make:build"}], "target": {"recorded": "a"}, "checks": [{"equals": "a"}]})
    assert ran.code == 2
    assert "before its last case" in ran.err


def test_narrowing_by_case_arm_and_a_stable_count(project):
    project.write("cases.jsonl", [{"id": f"c{number}"} for number in range(50)])
    arms = {name: {"vars": {"arm": name}} for name in ("old", "new")}
    suite = {"cases": "cases.jsonl", "arms": arms, "target": {"recorded": "{{ arm }}{{ x }}"}, "vars": {"x": 1}}

    def chosen(*args):
        project.run(suite | {"checks": [{"matches": "."}]}, "--arm", "new", *args)
        return [row["case"] for row in project.rows()]

    assert chosen("--limit", 5) == chosen("--limit", 10)[:5] != chosen("--limit", 5, "--seed", 1)
    assert chosen("--limit", 5) != [f"c{number}" for number in range(5)]
    assert chosen("--case", "c7", "--case", "c4?", "--var", "x=007") == ["c7", *(f"c4{n}" for n in range(10))]
    assert project.rows()[0]["output"] == "new007"
    assert "Did you mean `c7`?" in project.run(None, "--case", "C7").err
    assert "Did you mean `new`?" in project.run(None, "--arm", "neww").err


def test_the_target_never_sees_the_gold_or_the_users_environment(project):
    suite = {"cases": [{"vars": {"gold": "hidden-gold"}}], "target": {"command": "cat; env; ls -a"}}
    ran = project.run(suite | {"checks": [{"not_contains": ["hidden-gold", "MINE", "suite.yaml"]}]}, env={"MINE": "1"})
    assert ran.code == 0


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
LOOP = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        (BOMB, "aliases expand"),
        ("a: &a [*a]", "names no earlier anchor"),
        ("a: " + "[" * 200 + "]" * 200, "levels deep"),
        ("cases: [{}]\nchecks: [{matches: .}]\ntarget: {recorded: '" + LOOP + "'}", "steps"),
        ("cases: [{}]\nchecks: [{matches: .}]\ntarget: {recorded: '{{ \"x\" * 10**12 }}'}", "too long"),
        ("cases: [{}]\nchecks: [{matches: .}]\ntarget: {recorded: '{{ 9**(9**9) }}'}", "too large"),
        ("cases:\n\t- a", "suite.yaml:2: not valid YAML"),
        ("", "a suite is a mapping"),
    ],
    ids=range(8),
)
def test_input_past_a_limit_is_refused(project, suite, said):
    ran = project.run(suite.encode())
    assert ran.code == 2
    assert said in ran.err
