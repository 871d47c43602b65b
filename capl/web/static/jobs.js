// The page does one thing at a time. A new job cancels the last, whose answer is then never shown.
import { Problem } from "./server.js";
import { say, update } from "./state.js";

let current = new AbortController();

export function cancelJob() {
  current.abort();
  update({ activity: "idle" });
}

// `work` gets the job's signal, and returns the changes to make. Resolves to whether they were made.
export async function runJob(activity, work, onProblem = () => ({})) {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  update({ activity, problem: null });
  try {
    const changes = await work(signal);
    if (!signal.aborted) update({ ...changes, activity: "idle" });
    return !signal.aborted;
  } catch (error) {
    if (signal.aborted) return false;
    if (!(error instanceof Problem)) console.error(error);
    const problem = error instanceof Problem ? error.message : say("Something went wrong on this page. Try again.");
    update({ ...onProblem(error), activity: "idle", problem });
    return false;
  }
}

// Whether sending the same recording again may help: the fault lay with the server, the connection or the text.
export function worthResending({ code }) {
  return !code || !(code.startsWith("audio_") || ["no_speech", "second_voice", "two_voices", "stopped_early", "upload_too_large"].includes(code));
}
