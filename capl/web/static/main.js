// Connects the page's events to what they do. state.js says what the page can be, and show.js draws it.
import { findRoles, takeTurn } from "./dialogue.js";
import { find } from "./dom.js";
import { cancelJob } from "./jobs.js";
import { stopRecording } from "./microphone.js";
import { closeTask, go, startNavigation } from "./navigation.js";
import * as reading from "./reading.js";
import { checkKey, giveKey } from "./server.js";
import { addPanelControls, moveAmongWords } from "./show-results.js";
import { show } from "./show.js";
import { currentStep, isListening, onChange, say, state, update } from "./state.js";
import { eraseAll, isErased, loadDraft, loadProgress, tellsOfErasing } from "./storage.js";
import * as tasks from "./tasks.js";
import { playModel, playOwn, silence } from "./voice.js";

// A button in a word's panel names its word or sentence. Any other means the open task's.
function exerciseOf({ dataset: { ofWord, ofSentence } }) {
  if (ofWord) return state.report.words[ofWord].word;
  return ofSentence ? state.report.sentences[ofSentence] : currentStep().exercise;
}

function retryStep(button) {
  const { ofWord, ofSentence } = button.dataset;
  const isIn = ({ sentence, is_in_sentence }, index) => (ofWord ? index === Number(ofWord) : is_in_sentence && sentence === Number(ofSentence));
  const melodies = state.report.melodies.filter((_, index) => isIn(state.report.words[index], index));
  return { exercise: exerciseOf(button), melodies };
}

function record() {
  if (state.activity === "recording") stopRecording();
  else if (state.activity === "idle" && state.task) tasks.recordAttempt();
  else if (state.activity === "idle") reading.recordReading();
}

function sendAgain() {
  if (state.task) tasks.sendAttempt(state.task.unsent);
  else if (state.unsent && state.view === state.unsentView) reading.sendReading(state.unsent);
  else reading.refreshResults();
}

// Whatever a tab still holds, it would store again.
function forget() {
  cancelJob();
  if (state.task) closeTask();
  const noText = { text: "", earlierTexts: [], speaker: "", role: "", dialogue: { roles: [], turns: [] } };
  update({ ...noText, task: null, report: null, unsent: null, sheet: null, progress: loadProgress() });
}

function erase() {
  if (!confirm(say("Erase your progress and your text from this browser? This cannot be undone."))) return;
  eraseAll();
  forget();
}

const actions = {
  record,
  erase,
  again: sendAgain,
  cancel: cancelJob,
  dismiss: () => update({ problem: null }),
  choose: () => find("#upload").click(),
  view: ({ dataset }) => go({ view: dataset.view }),
  passage: reading.usePassage,
  otherQuestion: () => update({ question: (state.question + 1) % state.setup.questions.length }),
  mend: () => reading.mendTranscript(find("#transcript").value),
  earlier: reading.useEarlierText,
  lastReport: reading.showLastReport,
  nextLine: (_, taps) => taps === 2 || takeTurn(state.turn + 1),
  check: reading.checkManuscript,
  retry: (button) => tasks.retry(retryStep(button), button),
  drill: (button) => tasks.drill(button.dataset.type, button),
  question: tasks.playQuestion,
  pick: ({ dataset }) => tasks.choose(Number(dataset.index)),
  next: (_, taps) => taps === 2 || tasks.nextStep(), // a double tap must not skip a step
  leave: closeTask,
  model: (button) => playModel(exerciseOf(button), Boolean(button.dataset.slow)),
  before: (button) => playOwn(find("#report audio"), exerciseOf(button).start, exerciseOf(button).end),
  now: () => playOwn(state.task.attempt, Math.max(0, state.task.attempt.start - 0.2)),
};

document.addEventListener("click", ({ target, detail: taps }) => {
  const [button, word] = [target.closest("[data-action]"), target.closest("[data-say]")];
  if (button) actions[button.dataset.action](button, taps);
  else if (word) playModel({ text: word.dataset.say, phones: word.dataset.phones });
});
document.addEventListener("keydown", moveAmongWords);
document.addEventListener("word-opening", (event) => (isListening() ? event.preventDefault() : silence()));
document.addEventListener("word-opened", addPanelControls);

for (const name of ["text", "speaker", "role"]) find(`#${name}`).oninput = ({ target }) => reading.edit({ [name]: target.value });
find("#lang").onchange = ({ target }) => go({ lang: target.value });
find("#accent").onchange = ({ target }) => go({ accent: target.value });
find("#key-form").onsubmit = (event) => {
  event.preventDefault();
  giveKey(find("#key").value.trim());
  event.target.reset();
};
// Where English was the only language, it was no choice, so the browser's applies again.
find("#l1").onchange = ({ target }) => go({ l1: target.value, lang: state.setup.languages.length > 1 ? state.setup.lang : "" });
find("#upload").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) (state.task ? tasks.sendAttempt : reading.sendReading)(file);
};
window.addEventListener("storage", (event) => (tellsOfErasing(event) ? forget() : update({ progress: loadProgress() })));
// A page that Back brings out of the browser's cache has missed those events.
window.addEventListener("pageshow", ({ persisted }) => persisted && (isErased() ? forget() : update({ progress: loadProgress() })));

// The page keeps as much room at its foot as the dock takes.
const keepRoom = () => document.documentElement.style.setProperty("--dock", `${find("#dock").offsetHeight}px`);
new ResizeObserver(keepRoom).observe(find("#dock"));

onChange(show);
update({ ...loadDraft(), progress: loadProgress() });
startNavigation();
checkKey().then(findRoles);
