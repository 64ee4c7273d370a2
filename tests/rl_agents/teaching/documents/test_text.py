from markdown_it import MarkdownIt

from rl_agents import explain


def test_names_stay_text_in_markdown_and_on_a_terminal(awkward_names, awkward_sheets):
    worked = explain("q-learning", [(name, name, None, 1) for name in awkward_names])
    for document in (worked, awkward_sheets[0].problem, awkward_sheets[0].key):
        tokens = MarkdownIt("commonmark").enable("table").parse(document.markdown())
        inline = [child for token in tokens for child in token.children or ()]
        assert {child.type for child in inline} == {"text"}
        assert awkward_names[4] in "".join(child.content for child in inline)
        assert "a\\nb\\x1b[2J" in document.text()
        assert "\x1b" not in document.text()
