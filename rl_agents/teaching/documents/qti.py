"""A QTI 1.2 package, as Canvas imports it: a quiz for each variant, and a question for each box.

Canvas takes every number that a question lists to be a right answer, so only choices carry feedback on slips.
"""

from __future__ import annotations

import hashlib
import io
import zipfile
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from rl_agents.teaching.documents.blocks import Box, BoxKey, Part, Quiz
from rl_agents.teaching.documents.escaping import html_text
from rl_agents.teaching.documents.lms import PictureFiles, decimal, element, problems, xml_file
from rl_agents.teaching.documents.text import for_terminal
from rl_envs.support.text import printable

_QTI = "http://www.imsglobal.org/xsd/ims_qtiasiv1p2"
_PACKAGE = "http://www.imsglobal.org/xsd/imscp_v1p1"
_CANVAS = "http://canvas.instructure.com/xsd/cccv1p0"
_SETTINGS_TYPE = "associatedcontent/imscc_xmlv1p1/learning-application-resource"
_RESPONSE = "response1"


def qti_package(quizzes: Sequence[Quiz]) -> bytes:
    """The bytes of a zip file."""
    files: dict[str, bytes] = {}
    resources = []
    for quiz in quizzes:
        # Canvas replaces a quiz that has the same identifier, so it comes from what students can see.
        visible = "".join(for_terminal(quiz.title, quiz.blocks))
        name = "quiz" + hashlib.sha256(visible.encode()).hexdigest()[:16]
        writer = PictureFiles("%24IMS-CC-FILEBASE%24/pictures", prefix=f"{name}-")
        section = element("section", *_items(quiz, name, writer), ident="root_section")
        assessment = element("assessment", section, ident=name, title=printable(quiz.title))
        questions, settings = f"{name}/{name}.xml", f"{name}/assessment_meta.xml"
        files[questions] = xml_file(element("questestinterop", assessment, xmlns=_QTI))
        files[settings] = xml_file(_settings(quiz, name))
        resources.append(_resource(name, "imsqti_xmlv1p2", questions))
        resources[-1].append(element("dependency", identifierref=f"{name}-settings"))
        resources.append(_resource(f"{name}-settings", _SETTINGS_TYPE, settings))
        for file_name, data in writer.files.items():
            files[f"pictures/{file_name}"] = data
            resources.append(_resource(file_name, "webcontent", f"pictures/{file_name}"))
    about = element("metadata", element("schema", "IMS Content"), element("schemaversion", "1.1.3"))
    parts = about, element("organizations"), element("resources", *resources)
    manifest = element("manifest", *parts, identifier=f"{name}-package", xmlns=_PACKAGE)

    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for path, data in {"imsmanifest.xml": xml_file(manifest), **files}.items():
            archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)
    return package.getvalue()


def _resource(identifier: str, kind: str, path: str) -> Element:
    return element("resource", element("file", href=path), identifier=identifier, type=kind, href=path)


def _settings(quiz: Quiz, name: str) -> Element:
    """Unpublished, with one attempt, and never showing the right answers, as Canvas otherwise would."""
    points = sum(block.points for block in quiz.blocks if isinstance(block, Part))
    settings = {
        "title": printable(quiz.title),
        "quiz_type": "assignment",
        "points_possible": str(points),
        "shuffle_answers": "false",
        "show_correct_answers": "false",
        "allowed_attempts": "1",
        "available": "false",
    }
    return element(
        "quiz", *(element(*setting) for setting in settings.items()), identifier=name, xmlns=_CANVAS
    )


def _items(quiz: Quiz, name: str, writer: PictureFiles) -> Iterator[Element]:
    for number, (heading, blocks) in enumerate(problems(quiz.blocks), 1):
        statement = writer.blocks([block for block in blocks if not isinstance(block, Part)])
        yield _item(f"{name}-problem{number}", heading, "text_only_question", 0, [_material(statement)])
        for part in (block for block in blocks if isinstance(block, Part)):
            for box in part.boxes:
                question = f"<p>{html_text(part.question)}</p><p><b>{html_text(box.label)}</b></p>"
                yield _box_item(f"{name}-box{box.number}", question, box, quiz.keys[box.number])


def _box_item(name: str, question: str, box: Box, key: BoxKey) -> Element:
    def compare(how: str, value: str) -> Element:
        return element(how, value, respident=_RESPONSE)

    conditions, feedback = [], []
    if box.choices:
        labels = [
            element("response_label", _material(html_text(choice)), ident=f"{name}-{index}")
            for index, choice in enumerate(box.choices)
        ]
        field = element("response_lid", element("render_choice", *labels), ident=_RESPONSE)
        right = compare("varequal", f"{name}-{key.value:.0f}")
        for choice, said in {f"{name}-{wrong.value:.0f}": wrong.feedback for wrong in key.wrong}.items():
            shown = element("displayfeedback", feedbacktype="Response", linkrefid=f"{choice}_fb")
            conditions.append(_condition(compare("varequal", choice), shown, goes_on="Yes"))
            message = element("flow_mat", _material(html_text(said)))
            feedback.append(element("itemfeedback", message, ident=f"{choice}_fb"))
    else:
        blank = element("render_fib", element("response_label", ident="answer1"), fibtype="Decimal")
        field = element("response_str", blank, ident=_RESPONSE)
        low, high = decimal(key.value - key.tolerance), decimal(key.value + key.tolerance)
        between = element("and", compare("vargte", low), compare("varlte", high))
        right = element("or", compare("varequal", decimal(key.value)), between)
    field.set("rcardinality", "Single")
    conditions.append(
        _condition(right, element("setvar", "100", action="Set", varname="SCORE"), goes_on="No")
    )

    score = element("decvar", varname="SCORE", vartype="Decimal", minvalue="0", maxvalue="100")
    kind = "multiple_choice_question" if box.choices else "numerical_question"
    item = _item(name, f"Box {box.number}", kind, box.points, [_material(question), field])
    item.extend([element("resprocessing", element("outcomes", score), *conditions), *feedback])
    return item


def _item(name: str, title: str, kind: str, points: int, shown: list[Element]) -> Element:
    fields = [
        element("qtimetadatafield", element("fieldlabel", label), element("fieldentry", entry))
        for label, entry in (("question_type", kind), ("points_possible", str(points)))
    ]
    about = element("itemmetadata", element("qtimetadata", *fields))
    return element("item", about, element("presentation", *shown), ident=name, title=printable(title))


def _condition(test: Element, result: Element, goes_on: str) -> Element:
    return element("respcondition", element("conditionvar", test), result, **{"continue": goes_on})


def _material(html: str) -> Element:
    return element("material", element("mattext", f"<div>{html}</div>", texttype="text/html"))
