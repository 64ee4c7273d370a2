"""Settings of the site: `sphinx-build -W -c docs . build/site`, from the top of the repository.

The pages are plain Markdown, so that they read well without it. What a site needs besides is added here.
"""

import re
from pathlib import Path

from pygments.lexers.special import TextLexer

ROOT = Path(__file__).resolve().parents[1]
LINK = re.compile(r"\[([^\]]*)\]\((?!https?:)([^)#]+)[^)]*\)")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
CONTENTS = ("docs/index", "docs/details/index", "docs/reference/agents")


def linked(page, text):
    return [(page.parent / target).resolve() for _, target in LINK.findall(text)]


# Python files that a page links to become pages too.
CODE = {file for page in PAGES for file in linked(page, page.read_text("utf-8")) if file.suffix == ".py"}

project = html_title = "course-rl"
extensions = ["myst_parser"]
root_doc = "docs/index"
source_suffix = {".md": "markdown", ".py": "markdown"}
include_patterns = [file.relative_to(ROOT).as_posix() for file in [*PAGES, *CODE]]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
smartquotes = False  # it would turn --option into a dash
html_theme = "furo"
html_copy_source = html_show_copyright = html_use_index = False
html_static_path, html_css_files = ["site/wrap.css"], ["wrap.css"]
html_extra_path = ["site/index.html"]  # leads from the top of the site to the manual


def sidebar(page, text):
    """The pages in the lists of a page of contents, under its headings, as Sphinx wants them."""
    trees = ""
    for heading, section in re.findall(r"^(?:## (.*)|# .*)\n((?:(?!#).*\n)*)", text, re.MULTILINE):
        if listed := linked(page, "".join(re.findall(r"^(?:-|\d\.) .*", section, re.MULTILINE))):
            names = "".join(f"/{file.relative_to(ROOT).as_posix()}\n" for file in listed)
            trees += f"\n```{{toctree}}\n:hidden:\n{heading and ':caption: ' + heading}\n\n{names}```\n"
    return trees


def prepare(app, name, source):
    page, text = Path(app.env.doc2path(name)), source[0]
    if page.suffix == ".py":
        source[0] = f"---\norphan: true\nnosearch: true\n---\n# `{name}.py`\n\n````python\n{text}````\n"
        return
    # A folder has no page to link to, and a block with a title is a file, whose name the reader needs.
    text = LINK.sub(lambda link: link[1] if (page.parent / link[2]).is_dir() else link[0], text)
    text = re.sub(r'^```(\w+) title="(.+)"$', r"```{code-block} \1\n:caption: \2\n", text, flags=re.MULTILINE)
    source[0] = text + sidebar(page, text) if name in CONTENTS else text


def setup(app):
    app.add_lexer("csv", TextLexer)
    app.add_lexer("toml", TextLexer)  # ours may hold fractions, which Pygments refuses
    app.connect("source-read", prepare)
