// A dialogue: the learner takes a role, and the model voice speaks the other lines while they record.
import { pauseRecording, resumeRecording, stopRecording } from "./microphone.js";
import { post } from "./server.js";
import { state, update } from "./state.js";
import { playLine, prepareModel, silence } from "./voice.js";

const TYPING_PAUSE = 400; // ms

let timer;

// The learner's role in the text as it now stands, or "" to read it all.
export const ownRole = () => (state.view !== "free" && state.dialogue.roles.includes(state.role) ? state.role : "");
export const isOwnTurn = (turn) => turn.roles.includes(ownRole());

export function findRolesSoon() {
  clearTimeout(timer);
  timer = setTimeout(findRoles, TYPING_PAUSE);
}

// A text that is refused has no roles. The learner is told why when they record it.
export async function findRoles() {
  const { text } = state;
  const none = { roles: [], turns: [] };
  const dialogue = /[:：]/.test(text) ? await post("/page/dialogue", { text }).catch(() => none) : none;
  if (text === state.text) update({ dialogue });
}

export function prepareLines() {
  if (ownRole()) prepareModel(state.dialogue.turns.filter((turn) => !isOwnTurn(turn)));
}

// The recorder rests while the model speaks, so that only the learner is recorded.
export async function takeTurn(turn) {
  const { turns } = state.dialogue;
  silence();
  update({ turn });
  if (turn === turns.length) return stopRecording();
  if (isOwnTurn(turns[turn])) return resumeRecording();
  pauseRecording();
  if (await playLine(turns[turn])) takeTurn(turn + 1);
}

// The reader may go on by themselves only through their own lines, so that no line of the partner's is passed over.
export function reachTurn(word, isFinished) {
  const { turns } = state.dialogue;
  const own = turns.findIndex(({ words }) => words.at(-1)[0] >= word);
  if (own < state.turn || !turns.slice(state.turn, own + 1).every(isOwnTurn)) return;
  if (isFinished) takeTurn(own + 1);
  else update({ turn: own });
}
