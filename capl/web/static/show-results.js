// Puts the server's report and manuscript sheet on the page, and adds the controls for practice to them.
import { button, element, find, hearButton, redraw } from "./dom.js";
import { isStale } from "./reading.js";
import { canBeDrawn, mouths } from "./show-guides.js";
import { shortDate } from "./show-progress.js";
import { hasRecording, reportView, say, state } from "./state.js";

const WORD_GROUP = "dl, tr, li, section";

let transcriptOf; // the report whose text is in the field, which the learner may be changing

export function showResults(view) {
  find("#report").hidden = view !== reportView() || state.isShelved || isStale(state.report);
  find("#mending").hidden = find("#report").hidden || view !== "free" || !hasRecording();
  if (state.report?.take.free && state.report !== transcriptOf) find("#transcript").value = state.report.text;
  transcriptOf = state.report;
  find("#sheet").hidden = view !== "script" || isStale(state.sheet);
  redraw("#report", [state.report], () => state.report && [!hasRecording() && keptNote(), withDrills(fragment(state.report.html))]);
  redraw("#sheet", [state.sheet], () => state.sheet && fragment(state.sheet.html));
}

function keptNote() {
  const { day } = state.report;
  return element("p", { class: "note" }, day && `${shortDate(day)} · `, say("This is your last report. Its recording was not kept."));
}

// The server escapes all users' text in the HTML that it returns.
function fragment(html) {
  const holder = Object.assign(element("div", {}), { innerHTML: html });
  const groups = new Set();
  for (const word of holder.querySelectorAll("[data-say]")) {
    // Each group of words is one Tab stop, and the arrow keys move within it.
    const group = word.closest(WORD_GROUP);
    const attributes = { type: "button", "data-say": word.dataset.say, tabindex: groups.has(group) ? -1 : 0 };
    if (word.dataset.phones) attributes["data-phones"] = word.dataset.phones;
    word.replaceChildren(element("button", attributes, [...word.childNodes]));
    word.removeAttribute("data-say");
    groups.add(group);
  }
  return holder;
}

function withDrills(report) {
  // A word like "live" is said as it was in the learner's text, where it went wrong.
  for (const own of report.querySelectorAll(".priority dd:first-of-type button[data-say]")) {
    const { word } = state.report.words.find(({ word }) => word.text === own.dataset.say && word.targets.length) ?? {};
    if (word?.phones) own.dataset.phones = word.phones;
  }
  for (const card of report.querySelectorAll(".priority")) {
    card.append(button(say("Start the drill"), "drill", { class: "action primary", "data-type": card.dataset.type }));
  }
  return report;
}

export function moveAmongWords(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || !event.target.matches?.("button[data-say]")) return;
  const words = [...event.target.closest(WORD_GROUP).querySelectorAll("button[data-say]")];
  words[words.indexOf(event.target) + step]?.focus();
}

export function addPanelControls({ target, detail: { panel } }) {
  if (!target.closest("#report")) return;
  const index = Number(target.dataset.word);
  const { word, sentence } = state.report.words[index];
  if (target.matches(".unspoken")) return;
  const [ofWord, ofSentence] = [{ "data-of-word": index }, { "data-of-sentence": sentence }];
  const retry = (label, which) => button(label, "retry", { class: "action primary", ...which });
  const wasRead = hasRecording() && state.report.sentences[sentence].start !== null;
  panel.append(
    element("div", { class: "buttons" }, hearButton(say("Model"), "model", ofWord), retry(say("Retry this word"), ofWord)),
  );
  const changes = word.targets.map(({ change }) => change).filter(canBeDrawn);
  if (changes.length) panel.append(element("details", {}, element("summary", {}, say("How to make the sound")), changes.map((change) => mouths(change))));
  if (state.report.words.filter((other) => other.sentence === sentence).length === 1 && word.start !== null) return;
  panel.append(
    element("h4", {}, say("The whole sentence")),
    element(
      "div",
      { class: "buttons" },
      hearButton(say("Model"), "model", ofSentence),
      wasRead && hearButton(say("Your voice"), "before", ofSentence),
      button(say("Retry this sentence"), "retry", ofSentence),
    ),
  );
}
