// The text, its recording and its report, and the check of a manuscript.
import { findRoles, findRolesSoon, ownRole, prepareLines, reachTurn, takeTurn } from "./dialogue.js";
import { find } from "./dom.js";
import { runJob, worthResending } from "./jobs.js";
import { record, stopRecording } from "./microphone.js";
import { post } from "./server.js";
import { hasRecording, state, update } from "./state.js";
import { addReading, countRecording, course, firstLevel, loadReadings, saveDraft, setPooled } from "./storage.js";

export function edit(changes) {
  update(changes);
  saveDraft(state);
  if ("text" in changes) findRolesSoon();
  if ("role" in changes) prepareLines();
}

function replaceText(text, earlierTexts) {
  const isOwn = state.text.trim() && state.text !== state.setup.passage;
  edit({ text, earlierTexts: isOwn ? [state.text, ...earlierTexts] : earlierTexts });
}

export const usePassage = () => replaceText(state.setup.passage, state.earlierTexts);
export const useEarlierText = () => replaceText(state.earlierTexts.at(-1), state.earlierTexts.slice(0, -1));

function reveal(selector) {
  if (find(selector).hidden) return;
  find(selector).focus({ preventScroll: true });
  find(selector).scrollIntoView();
}

export async function recordReading() {
  const isFree = state.view === "free";
  const check = async (signal) => {
    update({ isShelved: true });
    if (isFree) return;
    const { words } = await post("/page/text", { text: state.text }, signal);
    await findRoles();
    update({ words, turn: 0 });
    prepareLines();
  };
  const following = !isFree && (() => ({ fields: { text: state.text, role: ownRole() }, onEvent }));
  const audio = await record(state.setup.maxSeconds, { check, following, onStart: () => ownRole() && takeTurn(0) });
  if (audio) await sendReading(audio);
}

function onEvent({ event, index = state.word }) {
  if (event === "error") return; // the upload will be refused too, if the fault lasts
  if (event === "word") update({ word: index });
  if (ownRole()) reachTurn(index, event !== "word");
  else if (event === "end") stopRecording();
}

async function reportOn(take, signal) {
  return { ...(await post("/page/report", take, signal)), take, setup: state.setup };
}

const asFile = (readings) => new Blob([JSON.stringify(readings)]);

// Priorities come from the recent readings together, so that a short one cannot overturn them.
// If this request is lost, the reading is kept all the same, and counts with the next.
async function pool({ reading }) {
  const own = course();
  const recent = addReading(reading);
  const [{ day, transcribed: free = false }] = recent;
  const of_the_day = JSON.stringify(recent.flatMap((other, at) => (other.day === day && Boolean(other.transcribed) === free ? at : [])));
  const earlier = JSON.stringify(firstLevel({ day, free })?.level ?? null);
  const pooled = await post("/page/priorities", { readings: asFile(recent), of_the_day, earlier }).catch(() => {});
  if (pooled && own === course() && state.report) update({ progress: setPooled(pooled, { day, free }, recent.length) });
}

function count({ take, reading }) {
  const counts = Object.entries(reading.error_rates ?? {}).map(([type, { errors, sites }]) => [type, errors, sites]);
  update({ progress: countRecording(reading.id, take.free ? "free" : "read", counts) });
}

// The last report is put away, so that it is not taken for this recording's.
export async function sendReading(audio) {
  const free = state.view === "free";
  update({ unsent: audio, unsentView: state.view, isShelved: true });
  const work = async (signal) => {
    await findRoles();
    const take = { audio, speaker: state.speaker, ...(free ? { free } : { text: state.text, role: ownRole() }) };
    return { report: await reportOn(take, signal), unsent: null, isShelved: false };
  };
  if (!(await runJob("working", work, (problem) => ({ unsent: worthResending(problem) ? audio : null })))) return;
  count(state.report);
  reveal(free ? "#mending" : "#report");
  await pool(state.report);
}

// The same recording is assessed under the mended text, and takes the earlier result's place in the progress.
export async function mendTranscript(text) {
  const { take } = state.report;
  if (state.activity !== "idle") return;
  if (!(await runJob("working", async (signal) => ({ report: await reportOn({ ...take, text }, signal) })))) return;
  count(state.report);
  reveal("#report");
  await pool(state.report);
}

// The report on this course's last reading, from an earlier visit. It is no job, since nobody is waiting for it.
async function restoreReport() {
  const [{ setup, speaker }, [last]] = [state, loadReadings()];
  update({ report: null });
  const kept = last && (await post("/page/kept", { readings: asFile([last]), speaker }).catch(() => {}));
  if (!kept || state.report || setup !== state.setup || !loadReadings().length) return;
  update({ report: { ...kept, take: { free: last.transcribed }, day: last.day, setup } });
}

export function showLastReport() {
  update({ isShelved: false, problem: null });
  reveal("#report");
}

async function sheetOn(text, signal) {
  return { ...(await post("/page/script", { text }, signal)), text, setup: state.setup };
}

export async function checkManuscript() {
  update({ sheet: null });
  if (await runJob("working", async (signal) => ({ sheet: await sheetOn(state.text, signal) }))) reveal("#sheet");
}

export const isStale = (result) => Boolean(result) && result.setup !== state.setup;

// After a change of language or accent, the same recording and manuscript are sent again. Nothing counts them twice.
export async function refreshResults() {
  if (!hasRecording()) restoreReport();
  const { report, sheet } = state;
  if (!isStale(report) && !isStale(sheet)) return;
  const work = async (signal) => ({
    ...(isStale(report) && { report: await reportOn(report.take, signal) }),
    sheet: isStale(sheet) ? await sheetOn(sheet.text, signal) : sheet,
  });
  if ((await runJob("working", work)) && hasRecording()) await pool(state.report);
}
