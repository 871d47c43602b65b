const form = document.querySelector("#form");
const words = form.dataset;
const find = (selector) => document.querySelector(selector);
const mainMessages = { status: find("#status"), problem: find("#problem") };
let recorder;

// The server escapes all users' text in the fragments that it returns.
async function show(path, fields, target, messages) {
  const body = new FormData(form);
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  messages.problem.textContent = "";
  messages.status.textContent = words.working;
  target.replaceChildren();
  try {
    const response = await fetch(path, { method: "POST", body });
    if (response.ok) target.innerHTML = await response.text();
    else messages.problem.textContent = (await response.json()).detail;
  } catch {
    messages.problem.textContent = words.offline;
  }
  messages.status.textContent = "";
}

async function toggleRecording(button, messages, useAudio) {
  if (recorder) return recorder.stop();
  messages.problem.textContent = "";
  let stream;
  try {
    // Noise suppression eats the weak sounds that are to be judged.
    stream = await navigator.mediaDevices.getUserMedia({ audio: { noiseSuppression: false, echoCancellation: false } });
  } catch (error) {
    messages.problem.textContent = error.name === "NotAllowedError" ? words.denied : words.missing;
    return;
  }
  const chunks = [];
  const label = button.textContent;
  recorder = new MediaRecorder(stream);
  recorder.ondataavailable = (event) => chunks.push(event.data);
  recorder.onstop = () => {
    for (const track of stream.getTracks()) track.stop();
    recorder = undefined;
    button.textContent = label;
    button.classList.remove("recording");
    useAudio(new Blob(chunks));
  };
  recorder.start();
  button.textContent = words.stop;
  button.classList.add("recording");
  messages.status.textContent = words.recording;
}

async function report(audio) {
  await show("/page/report", { audio }, find("#practice"), mainMessages);
  if (find("#practice").hasChildNodes()) find("#practice").scrollIntoView({ behavior: "smooth" });
}

function retry(button) {
  const [status, problem, outcome] = ["soft", "problem", ""].map((name) =>
    Object.assign(document.createElement("div"), { className: name }));
  const messages = { status, problem };
  if (!recorder) button.closest(".detail").querySelector(".retried").replaceChildren(status, problem, outcome);
  const { text, before } = button.dataset;
  toggleRecording(button, messages, (audio) => show("/page/retry", { audio, text, before }, outcome, messages));
}

function changeView(chosen) {
  for (const button of document.querySelectorAll(".view")) button.setAttribute("aria-pressed", button === chosen);
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = part.dataset.in !== chosen.dataset.view;
}

function reloadInLanguage() {
  sessionStorage.setItem("draft", JSON.stringify([form.text.value, form.speaker.value]));
  location.search = new URLSearchParams({ l1: form.l1.value, lang: form.elements.lang.value });
}

[form.text.value, form.speaker.value] = JSON.parse(sessionStorage.getItem("draft") ?? '["", ""]');
sessionStorage.removeItem("draft");
form.l1.onchange = form.elements.lang.onchange = reloadInLanguage;
form.onsubmit = (event) => event.preventDefault();
find("#record").onclick = (event) => (recorder || form.reportValidity()) && toggleRecording(event.target, mainMessages, report);
find("#choose").onclick = () => form.reportValidity() && find("#upload").click();
find("#check").onclick = () => form.reportValidity() && show("/page/script", {}, find("#script"), mainMessages);
find("#upload").onchange = async ({ target }) => {
  if (target.files.length) await report(target.files[0]);
  target.value = "";
};
document.addEventListener("click", ({ target }) => {
  if (target.matches(".retry")) retry(target);
  if (target.matches(".view")) changeView(target);
  if (target.matches("#passage")) {
    form.text.value = target.dataset.text;
    form.text.style.height = `${form.text.scrollHeight + 4}px`;
  }
});
