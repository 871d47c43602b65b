// Makes the page agree with the state.
import { isOwnTurn, ownRole } from "./dialogue.js";
import { element, find, redraw, setText } from "./dom.js";
import { isStale } from "./reading.js";
import { showProgress } from "./show-progress.js";
import { showResults } from "./show-results.js";
import { showTask } from "./show-task.js";
import { currentStep, isListening, isSpeakingView, reportView, say, state } from "./state.js";

export function show() {
  const isPrompting = state.activity === "recording" && !state.task;
  const view = state.task || isPrompting || state.keyWanted ? null : state.view;
  showOnly({ "key-form": state.keyWanted, "wrong-key": state.keyWanted === "wrong" });
  showHeader(view);
  showForm(view);
  showPrompt(isPrompting);
  showResults(view);
  showProgress(view === "drills");
  showTask();
  showDock();
}

function showOnly(shown) {
  for (const [id, isShown] of Object.entries(shown)) find(`#${id}`).hidden = !isShown;
}

function showChoice(selector, options, chosen, sources = [options]) {
  redraw(selector, sources, () => options.map(([value, name]) => element("option", { value }, name)));
  find(selector).value = chosen;
}

function showHeader(view) {
  const { lang, languages } = state.setup;
  document.documentElement.lang = lang;
  document.title = `${say("Pronunciation practice")} · capl`;
  for (const label of document.querySelectorAll("[data-text]")) setText(label, say(label.dataset.text));
  for (const tab of document.querySelectorAll("nav button")) tab.setAttribute("aria-current", tab.dataset.view === view);
  showChoice("#lang", languages, lang);
  showOnly({ header: view });
}

function showForm(view) {
  const { l1, packs, accent, accents, passage, canTranscribe } = state.setup;
  showChoice("#l1", packs, l1);
  showChoice("#accent", accents, accent);
  const roles = [["", say("Read every line")], ...state.dialogue.roles.map((role) => [role, role])];
  showChoice("#role", roles, ownRole(), [state.dialogue, state.setup]);
  for (const name of ["text", "speaker"]) {
    if (find(`#${name}`).value !== state[name]) find(`#${name}`).value = state[name];
  }
  find("#text").placeholder = say("Type or paste an English text.");
  setText(find("#question"), state.setup.questions[state.question]);
  find("#text").readOnly = isListening();
  showOnly({
    form: isSpeakingView(view) || view === "script",
    written: view !== "free",
    asked: view === "free" && canTranscribe,
    "other-question": view === "free" && canTranscribe,
    "no-free": view === "free" && !canTranscribe,
    named: isSpeakingView(view),
    roles: view === "read" && state.dialogue.roles.length,
    "last-report": view === reportView() && state.report && state.isShelved && !isStale(state.report) && state.activity === "idle",
    passage: view === "read" && passage && state.text !== passage,
    earlier: view !== "free" && state.earlierTexts.length,
  });
}

// While the learner reads, the text has the screen to itself, from its first line.
function showPrompt(shown) {
  const appears = shown && find("#prompt").hidden;
  showOnly({ prompt: shown });
  if (!shown) return;
  const content = () => {
    if (state.view === "free") return state.setup.questions[state.question];
    return ownRole() ? state.dialogue.turns.map(line) : state.words.flatMap(word);
  };
  redraw("#prompt", [state.view, state.question, state.words, state.dialogue, state.role, state.turn], content);
  if (appears) window.scrollTo(0, 0);
  const [before, reached] = [find("#prompt .reached"), find(`#prompt [data-index="${state.word}"]`)];
  before?.classList.remove("reached");
  reached?.classList.add("reached");
  const turn = find("#prompt [aria-current=true]");
  if (turn && !turn.contains(reached)) turn.scrollIntoView({ block: "nearest" });
  else if (reached !== before) reached?.scrollIntoView({ block: "nearest" });
}

const word = ([index, before, text, after]) => [before, element("span", { "data-index": index }, text), after];

function line(turn, index) {
  const attributes = { class: isOwnTurn(turn) ? "own" : "partner", "aria-current": index === state.turn };
  return element("p", attributes, element("b", {}, `${turn.label}: `), turn.words.flatMap(word));
}

const isInDialogue = () => state.activity === "recording" && !state.task && Boolean(ownRole());

function showDock() {
  const { activity, task, view, problem } = state;
  const step = currentStep();
  const isIdle = activity === "idle";
  const canRecord = task ? step?.exercise : view === "read" || (view === "free" && state.setup.canTranscribe);
  const needsRefresh = !task && (isStale(state.report) || isStale(state.sheet));
  const canResend = isIdle && ((canRecord && (task ? task.unsent : view === state.unsentView && state.unsent)) || needsRefresh);
  const isDone = !step || task.chosen !== undefined || task.attempt?.outcome.verdict === "gone";
  showOnly({
    record: canRecord,
    "next-line": isInDialogue() && state.turn < state.dialogue.turns.length - 1,
    check: !task && view === "script",
    again: canResend,
    choose: isIdle && canRecord && (!task || state.noMicrophone),
    cancel: !isIdle,
    dismiss: problem,
    next: isIdle && task && (task.type || task.attempt),
    dock: !state.keyWanted && (task || canRecord || view === "script" || !isIdle || problem || canResend),
  });

  const record = find("#record");
  setText(record, activity === "recording" ? say("Stop") : task?.attempt ? say("Record again") : say("Record"));
  record.classList.toggle("recording", activity === "recording");
  record.classList.toggle("primary", !task || !isDone);
  record.setAttribute("aria-disabled", activity === "starting" || activity === "working");
  find("#next-line").classList.toggle("primary", !state.isFollowed); // it is then only for a line that was not heard
  find("#next").classList.toggle("primary", isDone);
  setText(find("#next"), !task?.type || !step ? say("Done") : isDone || task.attempt ? say("Next") : say("Skip"));
  setText(find("#problem"), problem ?? "");
  setText(find("#status"), status());
}

function status() {
  if (state.activity === "starting") return say("Starting the microphone…");
  const turn = isInDialogue() && state.dialogue.turns[state.turn];
  if (turn && !isOwnTurn(turn)) return state.voiceLoading ? say("Preparing the model voice…") : say("Listen to your partner's line.");
  if (state.isFollowed) return turn ? say("Say your line.") : say("Read aloud. The recording stops after the last word.");
  if (turn && turn !== state.dialogue.turns.at(-1)) return say("Say your line, then press Next line.");
  if (state.activity === "recording" && state.view === "free" && !state.task) return say("Recording. Speak, then press Stop.");
  if (state.activity === "recording") return say("Recording. Read aloud, then press Stop.");
  if (state.activity === "working") return say("Working…");
  return state.voiceLoading ? say("Preparing the model voice…") : "";
}
