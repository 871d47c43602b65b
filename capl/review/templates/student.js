// One student's sheet: their level, grade and comment, and their texts. Each student gets new fields, so that
// nothing which is typed can be saved to another.
const TYPING_PAUSE = 800; // milliseconds after which a comment is saved

let students = []; // as the list shows them
let sheet; // the view of the student whose fields are on the page
let waitingChoices = 0; // students who were chosen in the list since; until then no other's fields may appear
let savingNotes = 0; // how many of the waiting steps only save a field
const unsaved = new Map(); // the function that saves a field, to its timer
const unsent = new Map(); // a student and a field, to a text that is typed and not yet saved
const drafts = new Map(); // a reading's key, to its edited transcript and whose it is

function closeSheet() {
  saveNotes();
  sheet = undefined;
  putCardAway();
  find("#sheet").replaceChildren();
}

// The list is asked for each time, since late homework may have joined the batch.
async function showStudent(wanted) {
  const listed = await get("students");
  const view = await get("student", { name: wanted === undefined ? listed[0].student : wanted });
  if (waitingChoices) return;
  showView("students");
  [students, sheet] = [listed, view];
  find("#name").replaceChildren(...students.map(({ name }, at) => make("option", { value: at }, name)));
  find("#name").value = students.findIndex(({ student }) => student === view.student);
  find("#sheet").replaceChildren(find("#blank-sheet").content.cloneNode(true));
  for (const field of document.querySelectorAll("[data-note]")) bindNote(field, view);
  if (!view.readings.length) find("#hint").textContent = WORDING.absent;
  showTexts(view);
  showDrafts();
}

// A text is saved while it is typed, but is one step to undo until the teacher leaves it. To listen is not to leave it.
function bindNote(field, { student, ...values }) {
  const kind = field.dataset.note;
  const id = JSON.stringify([student, kind]);
  let edit = {};
  function save() {
    clearTimeout(unsaved.get(save));
    if (!unsaved.delete(save)) return;
    const [own, text] = [edit, field.value];
    const value = kind === "level" ? Number(text) || null : text;
    savingNotes += 1;
    step(async () => {
      own.key = (await post("note", { student, kind, value, replaces: own.key }).finally(() => savingNotes--)).key;
      if (unsent.get(id) === text) unsent.delete(id);
      tell(WORDING.saved);
    });
  }
  field.oninput = () => {
    unsent.set(id, field.value);
    clearTimeout(unsaved.get(save));
    unsaved.set(save, setTimeout(save, kind === "level" ? 0 : TYPING_PAUSE));
  };
  field.onblur = ({ relatedTarget }) => {
    save();
    if (document.hasFocus() && !relatedTarget?.closest("#texts")) edit = {};
  };
  field.value = unsent.get(id) ?? values[kind] ?? "";
  if (unsent.has(id)) field.oninput();
}

const saveNotes = () => [...unsaved.keys()].forEach((save) => save());

function showTexts(view) {
  putCardAway();
  find("#texts").replaceChildren(...view.readings.map((reading) => readingOf(reading, view)));
}

function readingOf(reading, owner) {
  const text = make("div", { className: "text", lang: "en" }, ...wordsOf(reading));
  text.dataset.reading = reading.key;
  const audio = reading.playable ? make("audio", { controls: true }) : make("p", { className: "note" }, WORDING.gone);
  if (reading.playable) load(audio, { reading: reading.key }).catch(showProblem);
  const mending = reading.transcript === null ? [] : [mendingOf(reading, owner)];
  return make("div", { className: "take" }, make("p", { className: "soft" }, reading.name), audio, text, ...mending);
}

function mendingOf({ key, transcript }, { student, name }) {
  const value = drafts.get(key)?.text ?? transcript;
  const field = make("textarea", { value, rows: 4, maxLength: 100000, lang: "en", className: "transcript" });
  field.dataset.field = key;
  const button = (className, onclick, label) => make("button", { type: "button", className: `action ${className}`, onclick }, label);
  const remark = make("p", { className: "note" }, WORDING.edited);
  const discardButton = button("discard", discard, WORDING.discard);
  const buttons = make("div", { className: "row" }, button("mend", mend, WORDING.mend), discardButton);
  const form = make("fieldset", { className: "notes" }, make("label", {}, WORDING.transcript, field), remark, buttons);

  function keep() {
    remark.hidden = discardButton.hidden = field.value === transcript;
    if (remark.hidden) drafts.delete(key);
    else drafts.set(key, { text: field.value, name });
    showDrafts();
  }
  function discard() {
    field.value = transcript;
    keep();
  }
  function mend() {
    form.disabled = true;
    step(async () => {
      await post("transcript", { reading: key, text: field.value }).finally(() => (form.disabled = false));
      drafts.delete(key);
      showDrafts();
      tell(WORDING.saved);
      const view = await get("student", { name: student });
      if (sheet?.student === student) showTexts(view);
    }, fill(WORDING.assessing, { name }));
  }
  (field.oninput = keep)();
  return form;
}

// Of the students who are not on the page: a draft that is in view has its own remark.
function showDrafts() {
  const names = [...drafts].filter(([key]) => !sheet?.readings.some((own) => own.key === key)).map(([, { name }]) => name);
  find("#unsaved").hidden = !names.length;
  find("#unsaved").textContent = fill(WORDING.waiting, { names: [...new Set(names)].join(", ") });
}

const classOf = (word) => `${word.mark} ${word.checked ? "checked" : ""}`;

function wordsOf(reading) {
  return reading.words.flatMap((word, index) => {
    const shownWord = make(word.answerable ? "button" : "span", { className: classOf(word) }, word.text);
    shownWord.dataset.index = index;
    if (word.answerable) shownWord.onclick = () => step(() => openWord(reading.key, index));
    return [word.before, shownWord, word.after];
  });
}

const wordInText = ({ reading, index }) => find(`[data-reading="${reading}"] [data-index="${index}"]`);

async function openWord(reading, index, place) {
  const word = await get("word", { key: reading, index });
  if (!wordInText(word)) return;
  const firstMark = word.places.findIndex((own) => own.marked);
  find("#texts [aria-current]")?.removeAttribute("aria-current");
  wordInText(word).setAttribute("aria-current", "true");
  wordInText(word).closest(".text").after(card);
  showWord({ word, place: place ?? (firstMark < 0 ? Math.min(1, word.places.length - 1) : firstMark) });
  card.scrollIntoView({ block: "nearest" });
}

async function markInText(word) {
  const { readings } = await get("student", { name: word.student });
  const own = wordInText(word);
  if (own) own.className = classOf(readings.find(({ key }) => key === word.reading).words[word.index]);
}

// The fields go at once, though the next student may have to wait for a transcript to be assessed.
find("#name").onchange = ({ target }) => {
  const { student } = students[target.value];
  closeSheet();
  waitingChoices += 1;
  step(() => {
    waitingChoices -= 1;
    return showStudent(student);
  });
};
window.addEventListener("pagehide", saveNotes);
window.addEventListener("beforeunload", (event) => {
  const isHeldUp = unsent.size && (waitingSteps || !unsaved.size);
  if (drafts.size || isHeldUp) event.preventDefault();
});
