import { allowFollowing, follow } from "./following.js";
import { runJob } from "./jobs.js";
import { Problem } from "./server.js";
import { say, update } from "./state.js";
import { allowSound, silence } from "./voice.js";

const DOUBLE_TAP = 500; // ms

let recorder;
let startedAt;
let recordings = 0; // one that was cancelled may still be waiting for permission

async function openMicrophone() {
  if (!window.isSecureContext) {
    throw new Problem(say("The microphone works only over HTTPS. Tell the person who runs capl, or upload a file instead."), "microphone");
  }
  try {
    // Noise suppression eats the weak sounds that are to be judged.
    return await navigator.mediaDevices.getUserMedia({ audio: { noiseSuppression: false, echoCancellation: false } });
  } catch (error) {
    const blocked = say("The microphone is blocked. Allow it in the site settings of your browser, or upload a file instead.");
    const missing = say("No microphone can be used here. Connect one, or upload a file instead.");
    throw new Problem(error.name === "NotAllowedError" ? blocked : missing, "microphone");
  }
}

// The microphone is on only within this function, so however the job ends, it goes off.
async function capture(maxSeconds, signal, onStart, following) {
  const stream = await openMicrophone();
  let timer;
  try {
    signal.throwIfAborted();
    const own = (recorder = new MediaRecorder(stream));
    const chunks = [];
    own.ondataavailable = ({ data }) => chunks.push(data);
    const ended = new Promise((resolve) => (own.onstop = signal.onabort = resolve));
    own.start();
    startedAt = performance.now();
    timer = setTimeout(() => own.stop(), 1000 * (maxSeconds - 1));
    update({ activity: "recording", noMicrophone: false });
    if (following) follow(stream, ended, () => own.state === "paused", following()).catch(console.error);
    onStart();
    await ended;
    return new Blob(chunks);
  } finally {
    clearTimeout(timer);
    silence(); // a partner's line may still be playing
    for (const track of stream.getTracks()) track.stop();
  }
}

// In Safari, any other type of session ends the microphone's track as soon as a sound plays.
function holdAudioSession(change) {
  recordings += change;
  if (navigator.audioSession) navigator.audioSession.type = recordings ? "play-and-record" : "auto";
}

// Call it during a tap. It resolves to the recording, or to nothing when that was cancelled or failed.
// `check` may refuse before it starts, and `following` gives what following.js needs.
export async function record(maxSeconds, { check, onStart = () => {}, following } = {}) {
  silence();
  holdAudioSession(1);
  allowSound();
  if (following) allowFollowing();
  let audio;
  const work = async (signal) => {
    await check?.(signal);
    audio = await capture(maxSeconds, signal, onStart, following);
  };
  const finished = await runJob("starting", work, ({ code }) => ({ noMicrophone: code === "microphone" }));
  holdAudioSession(-1);
  return finished ? audio : undefined;
}

export function stopRecording() {
  if (performance.now() - startedAt > DOUBLE_TAP && recorder.state !== "inactive") recorder.stop();
}

export const pauseRecording = () => recorder.state === "recording" && recorder.pause();
export const resumeRecording = () => recorder.state === "paused" && recorder.resume();
