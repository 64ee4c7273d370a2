// Marks a practice page. Each form is one variant, and carries its keys by the number of the box.
"use strict";

// A decimal, a fraction or a percentage, with either decimal mark. Anything else is NaN.
function readNumber(text) {
  const plain = text.replace(/\s*\/\s*/, "/").replace(/[−–]/g, "-").replace(/,/g, ".").trim();
  const found = plain.match(/^([-+]?(?:\d+\.?\d*|\.\d+))(?:\/(\d+\.?\d*)|\s*(%))?$/);
  return found ? found[1] / (found[2] ?? (found[3] ? 100 : 1)) : NaN;
}

// The class of the box, and what to say under it.
function verdict(box, key) {
  const typed = box.querySelector("input[type=text], input:checked")?.value.trim();
  if (!typed) return ["", "Not answered yet."];
  const answer = readNumber(typed);
  if (!Number.isFinite(answer)) return ["wrong", "That is not a number. Write it like -1, 0.25 or 1/3."];
  const isNear = (value) => Math.abs(answer - value) <= key.tolerance;
  if (isNear(key.value)) return ["right", "✓ Right."];
  const slips = key.wrong.filter((wrong) => isNear(wrong.value)).map((wrong) => wrong.feedback);
  if (!slips.length) return ["wrong", "✗ Not right. Check your arithmetic, and the answers that this one uses."];
  return ["wrong", "✗ " + slips.join(" ")];
}

function mark(form) {
  const keys = JSON.parse(form.dataset.keys);
  let earned = 0;
  let possible = 0;
  for (const box of form.querySelectorAll(".box")) {
    const [kind, message] = verdict(box, keys[box.dataset.box]);
    const feedback = box.querySelector(".feedback") ?? box.appendChild(document.createElement("p"));
    feedback.className = "feedback";
    feedback.textContent = message;
    box.className = `box ${kind}`;
    possible += Number(box.dataset.points);
    if (kind === "right") earned += Number(box.dataset.points);
  }
  form.querySelector(".score").textContent = `${earned} of ${possible} points.`;
}

const forms = [...document.forms];
forms.forEach((form, index) => {
  form.hidden = index > 0;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    mark(form);
  });
  form.querySelector(".another")?.addEventListener("click", () => {
    form.hidden = true;
    forms[(index + 1) % forms.length].hidden = false;
    window.scrollTo(0, 0);
  });
});
