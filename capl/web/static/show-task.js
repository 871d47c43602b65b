// Draws a retry or a drill.
import { button, element, find, hearButton, redraw, setText } from "./dom.js";
import { canBeDrawn, mouths, pitchChart } from "./show-guides.js";
import { currentStep, hasRecording, isListening, say, state } from "./state.js";
import { totalOf } from "./tasks.js";

export function showTask() {
  const { task } = state;
  find("#task").hidden = !task;
  if (!task) return;
  const step = currentStep();
  setText(find("#task-title"), task.title);
  Object.assign(find("#steps"), { hidden: !task.type, max: task.steps.length, value: task.at });
  redraw("#step", [step, task.chosen, task.attempt], () => (!step ? summary() : step.pair ? question(step) : prompt(step)));
  redraw("#verdict", [step, task.chosen, task.attempt], () => (step?.pair ? answer(step) : task.attempt && verdict(task)));
  find("#verdict").hidden = isListening();
  redraw("#pitch", [step, task.attempt], () => step?.exercise && pitch(step, task));
  redraw("#mouths", [step, task.attempt], () => step?.exercise && howToMake(step.exercise, task));
  setText(find("#advice"), task.advice ?? retryAdvice(step.exercise));
  find("#advice").hidden = !find("#advice").textContent;
  for (const hear of document.querySelectorAll("#step .hear")) hear.disabled = isListening();
  for (const choice of document.querySelectorAll(".choice")) choice.setAttribute("aria-disabled", !task.heard);
}

const isWord = ({ text }) => !/\s/.test(text);

// Pitch matters for stress, and for the intonation of a sentence that is said again.
function pitch({ exercise, melodies }, { type, attempt }) {
  const matters = exercise.targets.some((target) => target.type === "stress") || (!type && !isWord(exercise));
  return matters && pitchChart(exercise, attempt?.melodies ?? melodies ?? []);
}

// The sound that was heard in this attempt, or else the one that the learner tends to say.
function howToMake(exercise, { type, attempt }) {
  const sources = [...(attempt?.outcome.findings ?? []), ...(type || isWord(exercise) ? exercise.targets : [])];
  const change = sources.map((source) => source.change).find(canBeDrawn);
  const wasHeard = !type || Boolean(attempt?.outcome.findings.some((finding) => finding.change === change));
  return change && [element("h2", {}, say("How to make the sound")), mouths(change, wasHeard)];
}

function retryAdvice({ targets }) {
  const types = new Set(targets.map(({ type }) => type));
  return state.setup.errors.find(({ type }) => types.has(type) && types.size === 1)?.advice ?? "";
}

function question({ pair, answer }) {
  const answered = state.task.chosen !== undefined;
  // A mispronunciation has no spelling, so both are then shown by their sounds.
  const bothAreWords = pair.every(({ is_word }) => is_word);
  const choices = pair.map(({ text, ipa, is_word }, index) => {
    const sounds = element(bothAreWords ? "small" : "span", { class: "ipa" }, `/${ipa}/`);
    const note = !bothAreWords && element("small", {}, is_word ? say("correct") : say("with the error"));
    const classes = `action choice${answered && index === answer ? " said" : ""}`;
    return button([bothAreWords && element("span", { lang: "en" }, text), sounds, note], "pick", { class: classes, "data-index": index });
  });
  return [
    element("h2", {}, say("Which one did you hear?")),
    !bothAreWords && element("p", { class: "prompt one-word", lang: "en" }, pair[0].text),
    hearButton(say("Listen again"), "question"),
    element("div", { class: "choices" }, choices),
  ];
}

function answer({ answer }) {
  const { chosen } = state.task;
  if (chosen === undefined) return null;
  return element(
    "section",
    { class: `verdict ${chosen === answer ? "gone" : "still"}` },
    element("h2", {}, chosen === answer ? say("Right") : say("It was the other one")),
    element("p", {}, say("Choose each of the two to compare them.")),
  );
}

function prompt({ exercise }) {
  const { type, attempt } = state.task;
  const letters = Array.from(exercise.text, (letter, at) => (exercise.marked.includes(at) ? element("mark", {}, letter) : letter));
  return [
    type && element("h2", {}, isWord(exercise) ? say("Say this word") : say("Say this sentence")),
    element("p", { class: isWord(exercise) ? "prompt one-word" : "prompt", lang: "en" }, letters),
    element(
      "div",
      { class: "buttons" },
      hearButton(say("Model"), "model"),
      hearButton(say("Slow"), "model", { "data-slow": true }),
      exercise.start !== null && hasRecording() && hearButton(say("Your first reading"), "before"),
      attempt && hearButton(say("Your voice"), "now"),
    ),
  ];
}

function headline({ verdict, findings }, isDrill) {
  if (verdict === "unclear") return say("Unclear. Try once more");
  if (!findings.length) return verdict === "gone" ? say("No errors were found") : say("There is an error this time");
  // A skipped word had no error to mend.
  if (findings.every(({ type }) => !type)) return say("It was heard this time");
  if (verdict === "still" && findings.some((finding) => finding.verdict === "gone")) return say("Some errors are still there");
  if (isDrill) return verdict === "gone" ? say("That sound was right") : say("That sound is not right yet");
  return verdict === "gone" ? say("The error is gone") : say("The error is still there");
}

function list(findings) {
  const line = ({ verdict, word, text }) => element("li", { class: verdict }, element("b", { lang: "en" }, word), " ", text);
  return findings.length > 0 && element("ul", {}, findings.map(line));
}

function verdict({ type, attempt: { outcome } }) {
  const { findings } = outcome;
  const right = findings.filter(({ verdict }) => verdict === "gone").length;
  const others = type && findings.length ? [] : outcome.others; // a drill is about one sound
  return element(
    "section",
    { class: `verdict ${outcome.verdict}` },
    element("h2", {}, headline(outcome, type)),
    findings.length > 1 && element("p", {}, say("{right} of {total} were right.", { right, total: findings.length })),
    list(findings),
    findings.length > 0 && others.length > 0 && element("h3", {}, say("Also in this try")),
    list(others),
  );
}

function summary() {
  const score = ([errors, total]) => (total ? say("{right} of {total} were right.", { right: total - errors, total }) : "–");
  return [
    element("h2", {}, say("This drill is finished")),
    element("p", {}, element("b", {}, say("Listening")), " ", score(totalOf("heard"))),
    element("p", {}, element("b", {}, say("Speaking")), " ", score(totalOf("said"))),
  ];
}
