// Talks to capl review. Addresses are relative, so each carries the page's token.
const find = (selector) => document.querySelector(selector);
const fill = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error(WORDING.offline);
  });
  if (response.ok) return response;
  if (response.status === 403) throw new Error(WORDING.offline);
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(fill(WORDING.failed, { reason: typeof detail === "string" ? detail : WORDING.unfit }));
}

function addressOf(path, fields) {
  return `${path}?${new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null))}`;
}

const get = async (path, fields = {}) => (await request(addressOf(path, fields))).json();

// keepalive lets a comment that was just typed be saved while the page closes.
async function post(path, fields = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(fields), keepalive: true })).json();
}

// A whole file in memory can be sought in, which one that is streamed from here cannot.
async function load(audio, fields) {
  const wanted = (audio.dataset.wanted = addressOf("audio", fields));
  const sound = await (await request(wanted)).blob();
  if (audio.dataset.wanted !== wanted) return false;
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(sound);
  return true;
}

const tell = (text) => (find("#status").textContent = text);
const showProblem = (error) => (find("#problem").textContent = error.message);

// Steps run one after another, so that no answer overtakes an undo. One that takes a while says so.
const A_WHILE = 400; // milliseconds
let lastStep = Promise.resolve();
let waitingSteps = 0;

function step(work, doing) {
  if (!waitingSteps++) find("#problem").textContent = "";
  lastStep = lastStep.then(async () => {
    const working = Object.assign(find("#working"), { textContent: doing ?? WORDING.working, hidden: !doing });
    const timer = setTimeout(() => (working.hidden = false), A_WHILE);
    try {
      await work();
    } catch (error) {
      tell("");
      showProblem(error);
    }
    clearTimeout(timer);
    working.hidden = true;
    waitingSteps -= 1;
  });
}
