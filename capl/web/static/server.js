import { say, state, update } from "./state.js";
import { loadKey, saveKey } from "./storage.js";

// A failure whose message is in the page's language. `code` is the server's, where it answered.
export class Problem extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

const noAnswer = () => new Problem(say("The server did not answer. Check your connection, and try again."));

let key = loadKey(); // for a server that has CAPL_API_KEY
let asking; // resolves when a key is given, for every request that waits on it
let answer;

export function giveKey(given) {
  key = given;
  asking = undefined;
  update({ keyWanted: null });
  answer();
}

// A request that lacks the key waits for it, so no recording is lost. Only a key that worked is kept.
async function fetchWithKey(address, options) {
  for (let wasRefused = false; ; wasRefused = true) {
    const sent = key;
    const response = await fetch(address, { ...options, headers: sent ? { Authorization: `Bearer ${sent}` } : {} });
    if (response.status !== 401) {
      if (wasRefused) saveKey(sent);
      return response;
    }
    if (key !== sent) continue;
    asking ??= new Promise((resolve) => (answer = resolve));
    update({ keyWanted: sent ? "wrong" : "missing" });
    await asking;
  }
}

async function request(path, { l1, accent, lang }, options, read) {
  try {
    const response = await fetchWithKey(`${path}?${new URLSearchParams({ l1, accent, lang })}`, options);
    if (response.ok) return await response[read]();
    const { detail, code } = await response.json();
    throw code ? new Problem(detail, code) : noAnswer();
  } catch (error) {
    throw error instanceof Problem ? error : noAnswer();
  }
}

// A browser can put no header on a WebSocket, so the key goes as a subprotocol.
export function openSocket(path) {
  const { l1, accent } = state.setup;
  const hex = Array.from(key, (letter) => letter.charCodeAt(0).toString(16)).join("");
  const address = `${location.origin.replace("http", "ws")}${path}?${new URLSearchParams({ l1, accent })}`;
  return new WebSocket(address, ["capl", ...(key ? [`key.${hex}`] : [])]);
}

export const checkKey = () => request("/page/key", state.setup, {}, "json").catch(() => {});

export function getSetup(choices, signal) {
  return request("/page/setup", choices, { signal }, "json");
}

export async function post(path, fields, signal, read = "json") {
  // A browser reports a refused upload as a lost connection.
  if (fields.audio?.size > state.setup.maxBytes) throw new Problem(state.setup.tooLarge, "upload_too_large");
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return request(path, state.setup, { method: "POST", body, signal }, read);
}
