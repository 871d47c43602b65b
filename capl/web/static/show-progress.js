// Draws today's plan and the list of drills, with the learner's counts for each error, day by day.
import { button, element, find, redraw } from "./dom.js";
import { plan, scheduleOf } from "./plan.js";
import { say, state } from "./state.js";
import { course, daysOf, firstLevel, levels, priorities, today } from "./storage.js";

const SHOWN_DAYS = 7;
const SHOWN_PRIORITIES = 3;

export function showProgress(shown) {
  find("#drills").hidden = !shown;
  if (shown) redraw("#drills", [state.progress, state.setup, today()], progress);
}

export const shortDate = (day) => new Date(`${day}T12:00`).toLocaleDateString(state.setup.lang, { month: "short", day: "numeric" });

// An error has a history once the learner has made it or drilled it.
const hasHistory = ({ type }) => daysOf(type).some(({ read, free, heard, said }) => read?.[0] || free?.[0] || heard || said);

function progress() {
  const { errors, accents, accent } = state.setup;
  const ranked = priorities().flatMap(({ type }) => errors.filter((error) => error.type === type));
  const first = ranked.filter(({ type }) => !scheduleOf(type).mastered).slice(0, SHOWN_PRIORITIES);
  const readings = state.progress.pooled[course()];
  const rest = errors.filter((error) => !first.includes(error));
  const [known, untouched] = [rest.filter(hasHistory), rest.filter((error) => !hasHistory(error))];
  return [
    element("p", { class: "soft" }, `${say("Accent to aim for")}: ${accents.find(([code]) => code === accent)[1]}`),
    todaysPlan(ranked.length > 0 || known.length > 0 || readings > 0),
    levels().length > 0 && levelOverTime(levels()),
    first.length > 0 && element("h2", {}, say("Your priorities")),
    first.length > 0 && readings > 1 && element("p", { class: "soft" }, say("From your last {count} readings together.", { count: readings })),
    ...first.map(card),
    known.length > 0 && element("h2", {}, say("Your other sounds")),
    ...known.map(card),
    untouched.length > 0 && element("section", {}, element("h2", {}, say("More sounds")), element("ul", {}, untouched.map(row))),
    element(
      "section",
      {},
      element("p", { class: "soft" }, say("Your progress and your text are kept only in this browser. Recordings are not kept.")),
      button(say("Erase my progress and text"), "erase", { class: "action erase" }),
    ),
  ];
}

function todaysPlan(hasBegun) {
  const items = plan();
  const nothing = hasBegun
    ? say("Nothing is due today. Read a new text aloud, or choose any sound.")
    : say("Read a text aloud to find what to practise first, or choose any sound.");
  return element(
    "section",
    { id: "plan" },
    element("h2", {}, say("Today's plan")),
    items.length ? element("ul", {}, items.map(planItem)) : element("p", {}, nothing),
    items.length > 0 && items.every(({ done }) => done) && element("p", {}, say("That is all for today.")),
  );
}

function planItem(item) {
  const reason = item.failed ? say("It went wrong last time") : item.due ? say("Time to check it again") : say("From your readings");
  const label = element("div", {}, item.title, element("small", {}, item.done ? `✓ ${say("Done today")}` : reason));
  return element("li", { class: "top", "data-planned": item.type }, label, drillButton(item, item.done ? "action" : "action primary"));
}

function standing(type) {
  const { mastered, due } = scheduleOf(type);
  if (plan().some((item) => item.type === type && !item.done)) return null; // its next drill is today's
  const text = mastered ? say("Mastered. It comes back if your readings show it again.") : due > today() && say("Next drill: {day}", { day: shortDate(due) });
  return text && element("p", { class: "soft" }, text);
}

function drillButton({ type, title }, classes) {
  return button(say("Drill"), "drill", { class: classes, "data-type": type, "aria-label": `${say("Drill")}: ${title}` });
}

const row = (error) => element("li", { class: "top" }, error.title, drillButton(error, "action"));

function card(error) {
  const heading = element("div", { class: "top" }, element("h2", {}, error.title), drillButton(error, "action"));
  const days = daysOf(error.type);
  const kinds = Object.entries({ read: say("Reading aloud"), free: say("Free speech"), heard: say("Listening"), said: say("Speaking") });
  const columns = kinds.filter(([kind]) => kind !== "free" || days.some(({ free }) => free));
  const caption = `${say("Errors / tries. Fewer errors are better.")} ${days.some(({ rate }) => rate) ? say("A bar is the estimated rate in that day's readings, with its likely range.") : ""}`;
  const rows = (day) => [
    element("tr", {}, dayHeading(day), columns.map(([kind]) => element("td", {}, day[kind]?.join(" / ") ?? "–"))),
    day.rate && element("tr", { class: "rate" }, element("th", {}, percent(day.rate[0])), element("td", { colspan: columns.length }, bar(...day.rate))),
  ];
  return element("section", { "data-history": error.type }, heading, standing(error.type), days.length > 0 && history(days, caption, columns.map(([, name]) => name), rows));
}

function levelOverTime(days) {
  const { level, change } = days.at(-1);
  const first = firstLevel(days.at(-1));
  const since = { day: first && shortDate(first.day) };
  const changes = { better: say("Higher than on {day}.", since), worse: say("Lower than on {day}.", since), unclear: say("No clear change since {day}.", since) };
  const rows = (own) => {
    const { score, low, high } = own.level;
    return [element("tr", {}, dayHeading(own), element("td", {}, score.toFixed(1), own.free && element("small", {}, ` ${say("Free speech")}`)), element("td", {}, bar(score / 5, low / 5, high / 5)))];
  };
  return element(
    "section",
    { id: "levels" },
    element("h2", {}, say("Intelligibility level")),
    element("div", { class: "big" }, level.score.toFixed(1), " ", element("small", {}, "/ 5")),
    since.day && change && element("p", {}, changes[change]),
    level.needs_more_reading && element("p", { class: "note" }, say("More reading is needed for a sure level: read for about a minute.")),
    history(days, say("Each day's readings together. The thin line is the likely range."), [say("Level"), ""], rows),
  );
}

const percent = (share) => `${Math.round(100 * share)}%`;
const dayHeading = ({ day }) => element("th", { scope: "row" }, shortDate(day));

function bar(share, low, high) {
  const range = element("u", { style: `left: ${percent(low)}; right: ${percent(1 - high)}` });
  return element("div", { class: "bar" }, element("i", { style: `width: ${percent(share)}` }), range);
}

// A table of the latest days, under a folded one of those before.
function history(days, caption, headings, rows) {
  const warning = say("The recognizer changed here. Do not compare across this line.");
  const divider = () => element("tr", {}, element("td", { colspan: headings.length + 1, class: "soft" }, warning));
  const startsAnew = (day) => (days[days.indexOf(day) - 1] ?? day).model !== day.model;
  const table = (own) =>
    element(
      "table",
      { class: "history" },
      element("caption", {}, caption),
      element("thead", {}, element("tr", {}, [say("Day"), ...headings].map((heading) => element("th", { scope: "col" }, heading)))),
      element("tbody", {}, own.flatMap((day) => [startsAnew(day) && divider(), ...rows(day)])),
    );
  const older = days.slice(0, -SHOWN_DAYS);
  return [older.length > 0 && element("details", {}, element("summary", {}, say("Earlier days")), table(older)), table(days.slice(-SHOWN_DAYS))];
}
