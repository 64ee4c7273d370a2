"""Holds the package to IMS's specifications, and to what Canvas's importer looks for.

The facts are from IMS's ims_qtiasiv1p2p1.dtd and imscp_v1p1.xsd, and from Canvas's qti_exporter plugin,
package_identifier.rb and quiz_metadata_converter.rb.
"""

import io
import re
import zipfile
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from rl_agents.teaching.exercises.files import one_file

TEST = "(varequal|vargte|varlte|and|or) "
# Each element's children in order, cut down to the elements that we use.
CONTENT = {
    "questestinterop": "assessment ",
    "assessment": "(section )+",
    "section": "(item )*",
    "item": "(itemmetadata )?(presentation )?(resprocessing )*(itemfeedback )*",
    "itemmetadata": "(qtimetadata )*",
    "qtimetadata": "(qtimetadatafield )+",
    "qtimetadatafield": "fieldlabel fieldentry ",
    "presentation": "((material|response_lid|response_str) )+",
    "material": "(mattext )+",
    "response_lid": "render_choice ",
    "response_str": "render_fib ",
    "render_choice": "(response_label )*",
    "render_fib": "(response_label )*",
    "response_label": "(material )*",
    "resprocessing": "outcomes (respcondition )+",
    "outcomes": "(decvar )+",
    "respcondition": "conditionvar (setvar )*(displayfeedback )*",
    **dict.fromkeys(("conditionvar", "and", "or"), f"({TEST})+"),
    "itemfeedback": "(flow_mat )+",
    "flow_mat": "(material )+",
    **dict.fromkeys(("fieldlabel", "fieldentry", "mattext", "decvar", "setvar", "displayfeedback"), ""),
    **dict.fromkeys(("varequal", "vargte", "varlte"), ""),
}
# The attributes that the DTD requires, and the values that it allows where it lists them.
REQUIRED = {
    "ident": "assessment section item response_lid response_str response_label itemfeedback",
    "respident": "varequal vargte varlte",
    "linkrefid": "displayfeedback",
}
ALLOWED = {
    "rcardinality": "Single Multiple Ordered",
    "fibtype": "String Integer Decimal Scientific",
    "vartype": "Integer String Decimal Scientific Boolean Enumerated Set",
    "action": "Set Add Subtract Multiply Divide",
    "continue": "Yes No",
    "feedbacktype": "Response Solution Hint",
}


def name(element):
    return element.tag.partition("}")[2]


@pytest.fixture(scope="module")
def package(awkward_sheets):
    return zipfile.ZipFile(io.BytesIO(one_file(awkward_sheets, "qti")))


@pytest.fixture(scope="module")
def manifest(package):
    return ElementTree.fromstring(package.read("imsmanifest.xml"))


@pytest.fixture(scope="module")
def quizzes(package, manifest):
    files = manifest.iterfind(".//{*}resource[@type='imsqti_xmlv1p2']/{*}file")
    return [ElementTree.fromstring(package.read(file.get("href"))) for file in files]


def holds(test, response):
    if name(test) in ("and", "or", "conditionvar"):
        return (any if name(test) == "or" else all)(holds(each, response) for each in test)
    if isinstance(response, str):
        return response == test.text
    value = float(test.text)
    return {"varequal": response == value, "vargte": response >= value, "varlte": response <= value}[
        name(test)
    ]


def score(item, response):
    met = (rule for rule in item.iterfind(".//{*}respcondition") if holds(rule[0], response))
    return sum(float(rule.findtext("{*}setvar", "0")) for rule in met)


def test_the_manifest_lists_exactly_what_the_package_holds(package, manifest, quizzes):
    listed = {file.get("href") for file in manifest.iterfind(".//{*}file")}
    assert listed == set(package.namelist()) - {"imsmanifest.xml"}
    identifiers = [resource.get("identifier") for resource in manifest.iterfind(".//{*}resource")]
    assert len(set(identifiers)) == len(identifiers)
    assert all(re.fullmatch(r"[A-Za-z_][\w.-]*", each) for each in identifiers)  # the schema's type is xsd:ID
    assert manifest.tag == "{http://www.imsglobal.org/xsd/imscp_v1p1}manifest"
    assert list(map(name, manifest)) == ["metadata", "organizations", "resources"]
    assert {each.get("identifierref") for each in manifest.iterfind(".//{*}dependency")} <= set(identifiers)
    pictures = re.findall(
        r'<img src="([^"]*)"', "".join(text for quiz in quizzes for text in quiz.itertext())
    )
    assert len(pictures) == len(quizzes) == 2
    assert {unquote(path).removeprefix("$IMS-CC-FILEBASE$/") for path in pictures} <= listed


def test_every_element_has_the_content_that_the_specification_allows(quizzes):
    for quiz in quizzes:
        assert quiz.tag == "{http://www.imsglobal.org/xsd/ims_qtiasiv1p2}questestinterop"
        for element in quiz.iter():
            assert re.fullmatch(CONTENT[name(element)], "".join(f"{name(child)} " for child in element))
            assert all(element.get(key) for key, tags in REQUIRED.items() if name(element) in tags.split())
            assert all(value in ALLOWED[key].split() for key, value in element.items() if key in ALLOWED)
        links = {each.get("linkrefid") for each in quiz.iterfind(".//{*}displayfeedback")}
        assert links == {each.get("ident") for each in quiz.iterfind(".//{*}itemfeedback")}


def test_it_marks_as_the_key_does(quizzes, awkward_sheets):
    items = quizzes[1].findall(".//{*}item[{*}resprocessing]")
    answers = [answer for problem in awkward_sheets[1].problems for answer in problem.answers]
    for item, answer in zip(items, answers, strict=True):
        assert item.findall(".//{*}fieldentry")[1].text == str(answer.points)
        if answer.choices:
            scores = [score(item, label.get("ident")) for label in item.iterfind(".//{*}response_label")]
            assert scores == [100 * (index == answer.value) for index in range(len(answer.choices))]
        else:
            assert (score(item, round(answer.value, 2)), score(item, answer.value + 0.03)) == (100, 0)
            assert len(item.findall(".//{*}respcondition")) == 1  # Canvas would take any other for right too


def test_canvas_finds_the_settings_that_hide_the_right_answers(package, manifest, quizzes):
    """It reads them only from IDENT/assessment_meta.xml, in a resource of this type."""
    assert "Cartridge" not in manifest.findtext(".//{*}schema")  # or it would not take the package for QTI
    resources = manifest.iterfind(".//{*}resource")
    paths = [each[0].get("href") for each in resources if each.get("type").endswith("application-resource")]
    assert paths == [f"{quiz[0].get('ident')}/assessment_meta.xml" for quiz in quizzes]
    for path in paths:
        settings = {name(each): each.text for each in ElementTree.fromstring(package.read(path))}
        assert (settings["show_correct_answers"], settings["available"]) == ("false", "false")


def test_students_see_no_key_and_names_stay_text(package, quizzes, awkward_sheets):
    for path in package.namelist():
        assert str(awkward_sheets[0].seed).encode() not in path.encode() + package.read(path)
    shown = "".join(text.text for text in quizzes[0].iterfind(".//{*}mattext"))
    assert not re.search("←|</script|<img src=x", shown)
    assert "&lt;/script&gt;" in shown
