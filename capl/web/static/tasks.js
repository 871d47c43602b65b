// Retries and drills. Each is a task: { title, type, steps, at, chosen, heard, attempt, unsent, counts }.
// A step is an `exercise` to say, or a `pair` of which a voice says the `answer`. Only a drill has a `type`.
// A retry's step has the `melodies` of the first reading.
import { find } from "./dom.js";
import { cancelJob, runJob, worthResending } from "./jobs.js";
import { record } from "./microphone.js";
import { closeTask, openTask } from "./navigation.js";
import { LEAST_SAID } from "./plan.js";
import { post } from "./server.js";
import { currentStep, say, state, update } from "./state.js";
import { addCounts, countRecording, noteDrill, noteWords, priorities } from "./storage.js";
import { allowSound, playModel, prepareModel, silence } from "./voice.js";

const ATTEMPT_SECONDS = 90;
const VOICES = [0, 1, 2]; // learners generalise from several speakers

const changeTask = (changes) => update({ task: { ...state.task, ...changes } });

function begin(task, opener) {
  silence();
  openTask({ ...task, counts: { heard: {}, said: {} } }, opener);
  showStep(0);
}

export function retry(step, opener) {
  cancelJob();
  begin({ title: say("Say it again"), steps: [step], at: 0 }, opener);
}

// A drill starts from the words that were failed before. One that a report offers has that report's own errors.
function needOf(type, opener) {
  const known = [...(opener.closest("#report") ? state.report.priorities : []), ...priorities()];
  const { words = [], changes = [] } = known.find((need) => need.type === type) ?? {};
  const missed = (state.progress.missed[type] ?? []).map(({ word }) => word);
  return { type, words: [...missed, ...words], changes };
}

function question(pair, voice) {
  const sounds = pair.map((sound) => ({ ...sound, voice }));
  return { pair: Math.random() < 0.5 ? sounds : sounds.reverse(), answer: Math.round(Math.random()) };
}

export async function drill(type, opener) {
  allowSound();
  const { view } = state;
  const need = JSON.stringify(needOf(type, opener));
  let made;
  const work = async (signal) => void (made = await post("/page/drill", { need }, signal));
  if (!(await runJob("working", work)) || state.view !== view) return;
  if (!made.exercises.length) return update({ problem: say("No practice words were found for this error.") });
  const first = Math.floor(Math.random() * VOICES.length);
  const steps = [
    ...made.pairs.map((pair, at) => question(pair, VOICES[(first + at) % VOICES.length])),
    ...made.exercises.map((exercise) => ({ exercise })),
  ];
  begin({ ...state.setup.errors.find((error) => error.type === type), steps, at: 0 }, opener);
}

const firstSound = (step) => step.exercise ?? step.pair[step.answer];

function showStep(at) {
  changeTask({ at, chosen: undefined, heard: false, attempt: undefined, unsent: undefined });
  window.scrollTo(0, 0);
  find("#task-title").focus();
  const step = currentStep();
  if (step?.pair) playQuestion();
  prepareModel(state.task.steps.slice(at, at + 2).map(firstSound));
}

export function nextStep() {
  const { type, steps, at } = state.task;
  if (!type || at === steps.length) return closeTask();
  silence();
  update({ problem: null });
  showStep(at + 1);
  noteIfDone();
}

export async function playQuestion() {
  const step = currentStep();
  if ((await playModel(firstSound(step))) && step === currentStep()) changeTask({ heard: true });
}

// Each count is [type, errors, tries]. The task holds them by answer, so that one that is sent again replaces itself.
function count(kind, answer, counts, store) {
  const own = { ...state.task.counts[kind], [answer]: counts };
  update({ progress: store(kind, counts), task: { ...state.task, counts: { ...state.task.counts, [kind]: own } } });
}

// Gives the task's [errors, tries] of one kind.
export function totalOf(kind) {
  return Object.values(state.task.counts[kind]).flat().reduce(([errors, tries], [, more, moreTries]) => [errors + more, tries + moreTries], [0, 0]);
}

// A drill is done once the learner has spoken in it: enough to pass, or anything and then gone on to its end.
function noteIfDone() {
  const { type, steps, at } = state.task;
  if (type && totalOf("said")[1] >= (at === steps.length ? 1 : LEAST_SAID)) update({ progress: noteDrill(type) });
}

// Once the learner has chosen, each choice plays its own sound.
export function choose(index) {
  const { pair, answer } = currentStep();
  if (state.task.chosen !== undefined) return playModel(pair[index]);
  if (!state.task.heard) return;
  count("heard", state.task.at, [[state.task.type, Number(index !== answer), 1]], addCounts);
  changeTask({ chosen: index });
  prepareModel(pair);
  find("#next").focus();
}

export async function recordAttempt() {
  const audio = await record(ATTEMPT_SECONDS);
  if (audio) await sendAttempt(audio);
}

export async function sendAttempt(audio) {
  const exercise = JSON.stringify(currentStep().exercise);
  changeTask({ unsent: audio, attempt: undefined });
  const work = async (signal) => {
    const attempt = await post("/page/attempt", { exercise, audio }, signal);
    return { task: { ...state.task, attempt, unsent: undefined } };
  };
  const keepIfUseful = (problem) => ({ task: { ...state.task, unsent: worthResending(problem) ? audio : undefined } });
  if (!(await runJob("working", work, keepIfUseful))) return;
  // An unclear sound counts neither way.
  const judged = state.task.attempt.outcome.findings.filter(({ verdict }) => verdict !== "unclear");
  noteWords(judged);
  const id = `${state.task.attempt.id} ${currentStep().exercise.text}`;
  count("said", id, judged.map(({ type, verdict }) => [type, Number(verdict === "still"), 1]), (...own) => countRecording(id, ...own));
  noteIfDone();
  find("#verdict h2").scrollIntoView({ block: "nearest" });
}
