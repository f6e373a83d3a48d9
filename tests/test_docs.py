"""The manual's examples run, its links lead somewhere, and help() is enough to make any public call."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = "lpcore", "classifiers", "fusion", "vowels", "vowels.corpus", "vowels.plots"
each_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in each_page.args[1] if examples(p)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(compile("\n".join(examples(page)), f"<{page.name}>", "exec"), {"__name__": "__main__"})


@each_page
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def public_calls():
    """Every public function and estimator."""
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) or (inspect.isclass(value) and hasattr(value, "fit")):
                yield pytest.param(value, id=f"{package}.{name}")


@pytest.mark.parametrize("call", list(public_calls()))
def test_help_names_every_parameter_and_the_result(call):
    text, signature = inspect.getdoc(call), inspect.signature(call)
    section = text.partition("Parameters\n----------\n")[2]
    documented = {
        name for line in re.findall(r"^([\w, *]+) :", section, re.M) for name in re.findall(r"\w+", line)
    }
    assert set(signature.parameters) - documented == set()
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    if inspect.isfunction(call) and signature.return_annotation is not None:
        assert re.search(r"^(Returns|Yields)\n-+$", text, re.M)


@pytest.mark.parametrize("call", [call for call in public_calls() if ">>>" in call.values[0].__doc__])
def test_docstring_examples_run(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(call, globs=dict(vars(inspect.getmodule(call)))):
        assert runner.run(example).failed == 0


@pytest.mark.parametrize("package", PACKAGES)
def test_no_public_name_is_hidden_by_a_module(package):
    module = importlib.import_module(package)
    folder = Path(module.__file__).parent
    assert {path.stem for path in folder.iterdir()} & set(module.__all__) == set()
