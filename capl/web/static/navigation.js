// The address holds the first language, the accent, the language and the view, so Back and a reload agree with the page.
import { cancelJob, runJob } from "./jobs.js";
import { refreshResults } from "./reading.js";
import { getSetup } from "./server.js";
import { isListening, state, update } from "./state.js";
import { loadChoices, saveChoices } from "./storage.js";
import { silence } from "./voice.js";

const VIEWS = ["read", "free", "drills", "script"];

function address({ l1 = state.setup.l1, accent = state.setup.accent, lang = state.setup.lang, view = state.view } = {}) {
  return `?${new URLSearchParams({ l1, accent, lang })}#${view}`;
}

const addressed = () => Object.fromEntries(new URLSearchParams(location.search));

async function follow({ l1 = state.setup.l1, accent = state.setup.accent, lang = state.setup.lang }) {
  const { task } = state;
  silence();
  // A reading that is being assessed goes on. The microphone never does.
  if (isListening() || task) cancelJob();
  update({ view: VIEWS.find((view) => location.hash === `#${view}`) ?? "read", task: null });
  if (task) returnTo(task);
  if (l1 !== state.setup.l1 || accent !== state.setup.accent || lang !== state.setup.lang) {
    const changed = await runJob("working", async (signal) => ({ setup: await getSetup({ l1, accent, lang }, signal) }));
    if (!changed && state.activity !== "idle") return; // a later job has taken over
    if (changed) refreshResults();
  }
  history.replaceState(null, "", address());
}

function returnTo({ opener, scroll }) {
  update({ problem: null });
  window.scrollTo(0, scroll);
  opener?.focus();
}

export async function go(changes) {
  if (changes.view === state.view) return;
  history.pushState(null, "", address(changes));
  update({ problem: null });
  await follow(addressed());
  if (!changes.view) saveChoices(state.setup);
}

// A task has its own place in the history, so that Back closes it.
export function openTask(task, opener) {
  if (!state.task) history.pushState("task", "");
  update({ task: { opener, scroll: window.scrollY, ...task }, problem: null });
  window.scrollTo(0, 0);
}

export function closeTask() {
  if (history.state !== "task") return;
  history.replaceState(null, ""); // a second tap must not go back again
  history.back();
}

export function startNavigation() {
  history.scrollRestoration = "manual";
  window.addEventListener("popstate", () => follow(addressed()));
  window.addEventListener("pagehide", () => isListening() && cancelJob());
  update({ problem: state.setup.problem });
  // The server has answered the address. A choice from an earlier visit fills in what that leaves open.
  const remembered = Object.entries(loadChoices()).filter(([name]) => !addressed()[name]);
  const { setup } = state;
  follow(Object.fromEntries(remembered)).then(() => setup === state.setup && refreshResults());
}
