// Sends the microphone's sound to the server, which says where the reader is.
// The recording itself is made beside this and uploaded at its end, so a lost connection loses only the following.
import { openSocket } from "./server.js";
import { update } from "./state.js";

const RATE = 16_000; // about what the server hears at

let context;

// An iPhone runs a context only if a tap started it.
export function allowFollowing() {
  context ??= new AudioContext();
  context.ready ??= context.audioWorklet?.addModule(new URL("samples.js", import.meta.url)).then(() => true, () => false);
  context.resume();
}

// Follows until `done` resolves. While `isPaused()`, the server gets silence in place of a partner's line.
export async function follow(stream, done, isPaused, { fields, onEvent }) {
  if (!(await context.ready)) return;
  const factor = Math.max(1, Math.round(context.sampleRate / RATE));
  const source = new MediaStreamAudioSourceNode(context, { mediaStream: stream });
  const samples = new AudioWorkletNode(context, "samples", { channelCount: 1, channelCountMode: "explicit", processorOptions: { factor } });
  source.connect(samples).connect(context.destination); // it gives no sound, but only a connected node runs
  const socket = openSocket("/api/listen");
  const unsent = [JSON.stringify({ ...fields, sample_rate: Math.round(context.sampleRate / factor) })];
  samples.port.onmessage = ({ data }) => {
    if (socket.readyState <= WebSocket.OPEN) unsent.push(isPaused() ? data.fill(0) : data);
    if (socket.readyState === WebSocket.OPEN) for (const message of unsent.splice(0)) socket.send(message);
  };
  socket.onopen = () => update({ isFollowed: true });
  socket.onclose = () => update({ isFollowed: false, word: -1 });
  socket.onmessage = ({ data }) => onEvent(JSON.parse(data));
  await done;
  socket.onopen = socket.onclose = socket.onmessage = samples.port.onmessage = null;
  socket.close();
  source.disconnect();
  samples.disconnect();
  samples.port.postMessage("stop");
  update({ isFollowed: false, word: -1 });
}
