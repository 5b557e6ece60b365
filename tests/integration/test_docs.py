"""The manual agrees with the code: its links resolve, and its generated parts are current."""

import json
import re
import shutil

import pytest
from jsonschema import Draft202012Validator
from program import BUILD, REPO, ddpbench, execute

DOCS = REPO / "docs"
PAGES = [REPO / "README.md", *sorted(DOCS.glob("*.md")), *(REPO / "harness").rglob("*.md")]
SOURCE_FOLDERS = "harness workloads tests launch configs cmake docker docs python".split()
RESULTS = sorted((REPO / "tests" / "formats").rglob("result.json"))
SCHEMA = json.loads((DOCS / "result.schema.json").read_text())


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_and_paths_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []
    # A path with a capital letter in a folder or file name, such as NAME.cpp, is a placeholder.
    folders = "|".join(SOURCE_FOLDERS)
    paths = re.findall(rf"(?<![\w/.-])((?:{folders})/[a-z0-9_./-]*)(?![\w*])", page.read_text())
    assert [path for path in paths if not (REPO / path.rstrip(".")).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = (REPO / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_code_and_messages_name_pages_that_exist():
    named = {
        link
        for folder in SOURCE_FOLDERS
        for file in (REPO / folder).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
        for link in re.findall(r"(?<![\w/])docs/[\w-]+\.md[#\w-]*", file.read_text(errors="ignore"))
    }
    assert "docs/install.md" in named
    assert [link for link in named if not resolves(link, REPO / "README.md")] == []


def test_quoted_output_is_what_the_program_prints():
    quote = r"^<!-- output: (.+?) -->\n```\n(.*?)^```"
    quotes = [q for page in PAGES for q in re.findall(quote, page.read_text(), re.M | re.S)]
    assert quotes
    for command, text in quotes:
        printed = ddpbench(*command.split(), cwd=REPO).stdout.splitlines()
        assert [line for line in text.splitlines() if line not in printed] == [], command


def test_the_reference_names_every_flag_of_every_command():
    reference = (DOCS / "reference.md").read_text()
    keys = re.findall(r"^\| `(\w+)` \|", reference, re.M)
    known = set(re.findall(r"--([\w-]+)", reference)) | {key.replace("_", "-") for key in keys}
    commands = re.findall(r"^  ([a-z]+)  ", ddpbench("--help").stdout, re.M)
    assert "compare" in commands
    for command in commands:
        assert f"`{command}" in reference
        listed = ddpbench(command, "--help-all").stdout
        flags = re.findall(r"^  (?:-\w, )?--([\w-]+)", listed, re.M)
        assert len(flags) > 1 and set(flags) - known == set(), command


def test_the_generated_files_are_current(tmp_path):
    shutil.copy(DOCS / "reference.md", tmp_path)
    done = execute(BUILD / "reference_tool", tmp_path)
    assert done.returncode == 0, done.stderr
    for name in ("reference.md", "result.schema.json"):
        assert (DOCS / name).read_text() == (tmp_path / name).read_text(), (
            f"docs/{name} is out of date: run `cmake --build build --target reference`"
        )


def schema_errors(result):
    """The shipped schema allows fields of later versions. Here every field must be known."""
    closed = {name: d | {"additionalProperties": False} for name, d in SCHEMA["$defs"].items()}
    validator = Draft202012Validator(SCHEMA | {"$defs": closed})
    return [error.json_path for error in validator.iter_errors(result)]


@pytest.mark.parametrize("file", RESULTS, ids=lambda file: file.parent.name)
def test_stored_results_and_their_rewritten_form_match_the_schema(file):
    Draft202012Validator.check_schema(SCHEMA)
    assert schema_errors(json.loads(file.read_text())) == []
    report = json.loads(ddpbench("report", file.parent, "--format", "json").stdout)
    assert schema_errors(report["machines"][0]["cases"][0]["runs"][0]["result"]) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda result: result.pop("status"),
        lambda result: result.update(status="done"),
        lambda result: result["summary"].update(steps=1.5),
        lambda result: result["summary"].update(images_per_s_ci95=[1.0]),
        lambda result: result["ranks"][0]["ledger_ms"].update(forward="slow"),
    ],
)
def test_the_schema_refuses_what_the_reader_refuses(damage, tmp_path):
    result = json.loads(RESULTS[0].read_text())
    damage(result)
    (tmp_path / "result.json").write_text(json.dumps(result))
    assert ddpbench("report", tmp_path).returncode == 2
    assert not Draft202012Validator(SCHEMA).is_valid(result)
