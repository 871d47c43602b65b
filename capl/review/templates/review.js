// The two views, and what each key and button does. Marks asks about one word after another.
function putCardAway() {
  card.hidden = true;
  find("#done").before(card);
  shown = undefined;
}

function showView(name) {
  closeSheet();
  for (const tab of ["marks", "students"]) find(`[data-do=${tab}]`).setAttribute("aria-pressed", tab === name);
  find("#student").hidden = name === "marks";
  find("[data-do=skip]").hidden = name !== "marks";
  find("#progress").textContent = "";
  find("#done").hidden = true;
}

// `undone` is shown in the question's place, since an earlier answer to that may stand again.
async function showQuestion(start, undone) {
  const question = await get("question", { start });
  const { word, place, position } = undone ?? question;
  showView("marks");
  showDrafts();
  find("#progress").textContent = fill(WORDING.progress, question);
  find("#done").hidden = Boolean(word);
  if (word) showWord({ word, place, position, asked: place });
}

// A key that is pressed while the next word loads would answer for a word that was not heard.
function answer(choice) {
  if (!shown || !choice || waitingSteps > savingNotes) return;
  const { word, place, position, asked } = shown;
  step(async () => {
    const saved = await post("answer", { reading: word.reading, index: word.index, place, choice, position });
    tell(WORDING.saved);
    const question = saved.places[asked];
    if (question && (question.answer || !question.open)) return showQuestion(position + 1);
    if (shown) showWord({ word: saved, place: asked ?? place, position, asked }, false);
    if (sheet) await markInText(saved);
  });
}

async function undo() {
  const undone = await post("undo");
  const { student, field, word, place, position } = undone;
  tell(undone.undone ?? WORDING.nothing);
  if (!undone.undone) return;
  if (word && position !== null && find("#student").hidden) return showQuestion(position, undone);
  await showStudent(student);
  if (word) return openWord(word.reading, word.index, place);
  const changed = find(`[data-note="${field}"], [data-field="${field}"]`);
  changed?.classList.add("undone");
  changed?.scrollIntoView({ block: "nearest" });
}

const ACTIONS = {
  marks: () => step(() => showQuestion(0)),
  students: () => step(() => showStudent((shown?.word ?? sheet)?.student)),
  undo: () => step(undo),
  play: () => shown && play(shown.word.span ?? shown.word.phrase),
  phrase: () => shown && play(shown.word.phrase),
  right: () => answer({ verdict: "right" }),
  confirm: () => shown && answer(chosenPlace().marked),
  change: () => shown && openPicker(answer),
  unclear: () => answer({ verdict: "unclear" }),
  skip: () => shown?.position !== undefined && step(() => shown && showQuestion(shown.position + 1)),
  left: () => shown && move(-1),
  forward: () => shown && move(1),
  up: () => moveByRow(-1),
  down: () => moveByRow(1),
  close: () => shown && closePicker(),
};
const KEYS = { 1: "right", 2: "confirm", 3: "change", 4: "unclear", n: "skip", z: "undo", p: "play", o: "phrase",
  arrowleft: "left", arrowright: "forward", escape: "close" };
const PICKER_KEYS = { arrowup: "up", arrowdown: "down" }; // otherwise these scroll the page

document.addEventListener("click", ({ target }) => {
  const action = ACTIONS[target.closest("[data-do]")?.dataset.do];
  if (!action) return;
  saveNotes();
  action();
});

document.addEventListener("keydown", (event) => {
  const key = event.key.normalize("NFKC").toLowerCase();
  const action = KEYS[key] ?? (shown && !find("#picker").hidden && PICKER_KEYS[key]);
  if (!action || event.ctrlKey || event.altKey || event.metaKey || event.target.matches("input, textarea, select, audio")) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) ACTIONS[action]();
});

ACTIONS.marks();
