// Everything that the page shows follows from this one object, and only update() changes it.
export const state = {
  setup: JSON.parse(document.querySelector("#setup").textContent), // the first language, the accent, the language and its wording
  view: "read", // or "free", "drills" or "script"
  question: 0, // the one to answer in free speech
  text: "",
  earlierTexts: [], // the learner's own, set aside by the passage button
  speaker: "",
  role: "", // the learner's, in a dialogue
  dialogue: { roles: [], turns: [] }, // of the text
  turn: 0, // the dialogue's line that is being said
  words: [], // of the text that is being read, each as [index, what stands before it, the word, what follows]
  isFollowed: false, // the server is listening to the recording
  word: -1, // the one that the reader has reached
  keyWanted: null, // or "missing" or "wrong", while the server's key is asked for
  activity: "idle", // or "starting" the microphone, "recording", or "working" on the server
  problem: null,
  noMicrophone: false,
  voiceLoading: false,
  report: null, // the server's answer, with its `take` and the `setup` that it was made under; one from an earlier visit has no audio
  isShelved: false, // the report is of an earlier take than the last, so it shows only on request
  unsent: null, // a take that has no report yet
  unsentView: "read", // where it was recorded
  sheet: null, // a checked manuscript
  task: null, // a retry or a drill, which replaces the view while it is open; tasks.js describes it
  progress: null, // a copy of what storage.js keeps
};

let listener = () => {};

export function onChange(render) {
  listener = render;
}

export function update(changes) {
  Object.assign(state, changes);
  listener();
}

export function say(english, values = {}) {
  const text = state.setup.wording[english] ?? english;
  return text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

export const isListening = () => state.activity === "starting" || state.activity === "recording";
export const isSpeakingView = (view) => view === "read" || view === "free";
export const reportView = () => (state.report?.take.free ? "free" : "read");
export const hasRecording = () => Boolean(state.report?.take.audio);
export const currentStep = () => state.task?.steps[state.task.at];
