// What the learner's browser keeps between visits: their text, their choices and their results. Never a recording.
import { state } from "./state.js";

const PREFIX = "capl.1."; // the number is the version of what is stored
const NAMES = ["draft", "choices", "progress", "readings", "key"];
const RECENT_WORDS = 500; // about three readings of a passage: enough for sure priorities, and soon outgrown
const MISSED_WORDS = 10;
const COUNTED_RECORDINGS = 300;

function load(name, fallback) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name)) ?? fallback;
  } catch {
    return fallback;
  }
}

function save(name, value) {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // A browser may refuse to store anything. Practice still works.
  }
  return value;
}

export const loadDraft = () => load("draft", {});
export const saveDraft = ({ text, earlierTexts, speaker, role }) => save("draft", { text, earlierTexts, speaker, role });
export const loadChoices = () => load("choices", {});
export const saveChoices = ({ l1, accent, lang }) => save("choices", { l1, accent, lang });
export const loadKey = () => load("key", "");
export const saveKey = (key) => save("key", key);

// Each first language and accent has its own priorities. Release 0.2.0 knew only the US accent, and did not name it.
export const course = ({ l1, accent } = state.setup) => (accent === "us" ? l1 : `${l1} ${accent}`);
const inThisAccent = (row) => (row.accent ?? "us") === state.setup.accent;

// `days` has a row for each day, error type, accent and recognizer, with [errors, tries] for "read", "free", "heard" and "said",
// the estimated `rate` of the day's readings as [rate, low, high], and whether a drill was done.
// `priorities` has those of each course, and `pooled` how many readings they come from. `levels` has each course's, day by day.
// `missed` has the words that were failed in practice, by error type, each with the day.
// `counted` has what each of the latest recordings added to `days`.
export const loadProgress = () => ({ days: [], priorities: {}, pooled: {}, levels: {}, missed: {}, counted: [], ...load("progress", {}) });
export const levels = () => state.progress.levels[course()] ?? [];
// What a day's level is compared with. Two recognizers differ by themselves, and so do free speech and reading aloud.
export const firstLevel = ({ day, free }) => levels().find((own) => own.day < day && own.free === free && own.model === state.setup.model);
export const daysOf = (type) => state.progress.days.filter((row) => row.type === type && inThisAccent(row));
export const priorities = () => state.progress.priorities[course()] ?? [];

export function today() {
  const now = new Date();
  return new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

// Storage is read afresh, since another tab may have added to it.
function changeProgress(change) {
  const progress = loadProgress();
  change(progress);
  return save("progress", progress);
}

const now = () => ({ day: today(), model: state.setup.model, accent: state.setup.accent });

function rowOf(days, type, { day, model, accent }) {
  const row = days.find((own) => own.day === day && own.type === type && own.model === model && (own.accent ?? "us") === accent);
  return row ?? days[days.push({ day, type, model, accent }) - 1];
}

// Each count is [type, errors, tries].
function add(days, { kind, counts, ...when }, sign = 1) {
  for (const [type, errors, tries] of counts.filter(([type, , tries]) => type && tries)) {
    const row = rowOf(days, type, when);
    const [errorsBefore, triesBefore] = row[kind] ?? [0, 0];
    row[kind] = [errorsBefore + sign * errors, triesBefore + sign * tries];
    if (row[kind][1] <= 0) delete row[kind];
  }
  days.sort((a, b) => a.day.localeCompare(b.day));
}

export const addCounts = (kind, counts) => changeProgress(({ days }) => add(days, { ...now(), kind, counts }));
export const noteDrill = (type) => changeProgress(({ days }) => (rowOf(days, type, now()).drilled = true));

// A recording counts once for an accent. Sent again, or with its transcript mended, it replaces its own counts on its own day.
export function countRecording(id, kind, counts) {
  return changeProgress((progress) => {
    const earlier = progress.counted.find((own) => own.id === id && inThisAccent(own));
    if (earlier) add(progress.days, earlier, -1);
    const entry = { ...now(), day: earlier?.day ?? today(), id, kind, counts: counts.filter(([, , tries]) => tries) };
    add(progress.days, entry);
    progress.counted = [entry, ...progress.counted.filter((own) => own !== earlier)].slice(0, COUNTED_RECORDINGS);
    progress.days = progress.days.filter((row) => row.read || row.free || row.heard || row.said);
  });
}

// A failed word comes back until it is said right on a later day.
export function noteWords(findings) {
  return changeProgress(({ missed }) => {
    for (const { type, word, verdict } of findings.filter((finding) => finding.type)) {
      const name = word.toLowerCase();
      const others = (missed[type] ?? []).filter((own) => own.word !== name || (verdict === "gone" && own.day === today()));
      missed[type] = [...(verdict === "still" ? [{ word: name, day: today() }] : []), ...others].slice(0, MISSED_WORDS);
    }
  });
}

export const loadReadings = () => load("readings", {})[course()] ?? [];

// Gives the recent readings, the latest sent first. Those of another recognizer do not pool with this one's.
export function addReading(reading) {
  const earlier = loadReadings();
  const day = [...earlier, ...loadProgress().counted].find(({ id }) => id === reading.id)?.day ?? today();
  const recent = [];
  let words = 0;
  for (const own of [{ ...reading, day }, ...earlier.filter(({ id }) => id !== reading.id)]) {
    if (words >= RECENT_WORDS || own.recognizer !== reading.recognizer) break;
    recent.push(own);
    words += own.words.filter(({ status }) => status === "read").length;
  }
  save("readings", { ...load("readings", {}), [course()]: recent });
  return recent;
}

// An earlier day keeps its figures, since not all of its readings may still be here.
export function setPooled({ needs, day: { level, change, rates } }, { day, free }, readings) {
  return changeProgress((progress) => {
    progress.priorities[course()] = needs;
    progress.pooled[course()] = readings;
    if (day !== today()) return;
    const { model } = state.setup;
    const others = (progress.levels[course()] ?? []).filter((own) => own.day !== day || own.free !== free || own.model !== model);
    if (level) progress.levels[course()] = [...others, { day, free, model, level: { ...level, description: "", source: "" }, change }];
    for (const row of progress.days.filter((own) => own.day === day && own.model === model && inThisAccent(own))) {
      if (!(free && row.read)) row.rate = rates[row.type] ?? row.rate;
    }
  });
}

export function eraseAll() {
  for (const name of NAMES) localStorage.removeItem(PREFIX + name);
}

// Nothing but erasing removes what was stored.
export const tellsOfErasing = ({ key, newValue }) => newValue === null && (key ?? PREFIX).startsWith(PREFIX);

export function isErased() {
  try {
    return NAMES.every((name) => localStorage.getItem(PREFIX + name) === null);
  } catch {
    return false;
  }
}
