// Chooses today's drills by spaced repetition: a failed sound comes back the next day, a passed one at growing intervals.
import { state } from "./state.js";
import { daysOf, priorities, today } from "./storage.js";

const PLAN_LENGTH = 3; // about ten minutes
const INTERVALS = [1, 2, 4, 8]; // days to wait after 0, 1, 2 and 3 passes in a row; one more pass retires the sound
const PASS_MARK = 0.75; // one slip in four is allowed, since one mark can be wrong
export const LEAST_SAID = 3; // a retry or two is no drill
const RELAPSE = 3; // errors in a day's readings that bring a retired sound back

const later = (day, days) => new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);
const fails = ([errors, tries] = [0, 0]) => errors > (1 - PASS_MARK) * tries;
const triesOf = (counts) => counts?.[1] ?? 0;

// Gives { passes, due, failed, mastered }, where `due` is a day, or missing for a sound that was never drilled.
function schedule(days) {
  let own = { passes: 0 };
  for (const { day, read, heard, said } of days) {
    if (own.mastered && read?.[0] >= RELAPSE) own = { passes: 0, due: day, failed: true };
    if (fails(heard) || fails(said)) {
      own = { passes: 0, due: later(day, INTERVALS[0]), failed: true };
    } else if (triesOf(said) >= LEAST_SAID && !own.mastered && !(own.due > day)) {
      const passes = own.passes + 1; // a pass that comes early shows nothing about remembering
      own = passes < INTERVALS.length ? { passes, due: later(day, INTERVALS[passes]) } : { passes, mastered: true };
    }
  }
  return own;
}

export const scheduleOf = (type) => schedule(daysOf(type));

// Today's own drill only ticks an item off, so that the plan can be finished.
function item(error) {
  const days = daysOf(error.type);
  const before = days.map((row) => (row.day === today() ? { day: row.day, read: row.read } : row));
  const done = days.some(({ day, drilled }) => day === today() && drilled);
  const rank = priorities().findIndex(({ type }) => type === error.type);
  return { ...error, ...schedule(before), done, rank: rank < 0 ? Infinity : rank };
}

// What is due comes first, longest overdue first. The learner's top new priority always has a place.
export function plan() {
  const items = state.setup.errors.map(item).sort((a, b) => a.rank - b.rank || 0);
  const due = items.filter((own) => own.due <= today()).sort((a, b) => a.due.localeCompare(b.due));
  const fresh = items.filter((own) => !own.due && !own.mastered && own.rank < Infinity);
  return [...due.slice(0, PLAN_LENGTH - Math.min(fresh.length, 1)), ...fresh].slice(0, PLAN_LENGTH);
}
