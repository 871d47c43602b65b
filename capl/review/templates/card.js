// The card of one word: its sounds, the question about the chosen one, and the answers.
const card = find("#card");
const MARGIN = 0.06; // seconds on each side of a word, so that its first and last sounds are whole

let shown; // the word, the chosen `place`, and for a question the place that is `asked` and its `position`

const chosenPlace = () => shown.word.places[shown.place];

function showWord(next, withSound = true) {
  shown = next;
  const { word } = shown;
  card.hidden = false;
  find("#speaker").textContent = word.name;
  find("#context").replaceChildren(
    ...word.context.flatMap(([before, text, after, isIt]) => [before, isIt ? make("b", {}, text) : text, after]),
  );
  find("#places").replaceChildren(...word.places.map(placeButton));
  choosePlace(word.places[shown.place].open ? shown.place : word.places.length - 1);
  card.focus({ preventScroll: true });
  if (withSound) play(word.span ?? word.phrase);
}

function placeButton(place, index) {
  const kinds = [place.label ? place.kind.replace("word", "whole") : "gap", place.marked && "marked"];
  if (place.answer) kinds.push("answered", `is-${place.answer.verdict}`);
  const className = kinds.filter(Boolean).join(" ");
  const button = make("button", { type: "button", className, disabled: !place.open, onclick: () => choosePlace(index) }, place.label || "+");
  if (!place.label) button.setAttribute("aria-label", WORDING.gap);
  return button;
}

function choosePlace(index) {
  if (!shown.word.places[index]?.open) return;
  shown.place = index;
  const { question, marked, answer } = chosenPlace();
  [...find("#places").children].forEach((button, at) => button.setAttribute("aria-pressed", at === index));
  find("#question").textContent = question;
  const given = answer && (answer.verdict === "wrong" ? answer.label : WORDING[answer.verdict]);
  find("#yours").textContent = answer ? fill(WORDING.yours, { answer: given }) : "";
  find("[data-do=confirm]").disabled = !marked;
  find("[data-do=confirm] span").textContent = WORDING.confirm;
  find("[data-do=change] span").textContent = marked ? WORDING.change : WORDING.add;
  find("#picker").hidden = true;
}

function openPicker(answer) {
  const button = (choice) =>
    make("button", { type: "button", onclick: () => answer(choice) }, make("b", {}, choice.label), make("small", {}, choice.hint));
  find("#choices").replaceChildren(...chosenPlace().others.map(button));
  find("#choices").classList.toggle("sounds", chosenPlace().kind === "sound");
  find("#picker").hidden = false;
  find("#choices button")?.focus();
}

function move(steps) {
  if (find("#picker").hidden) return choosePlace(shown.place + steps);
  const choices = [...find("#choices").children];
  choices.at((choices.indexOf(document.activeElement) + steps) % choices.length).focus();
}

// To the nearest choice in the row above or below, however many a row holds on this screen.
function moveByRow(rows) {
  const choices = [...find("#choices").children];
  const from = choices.includes(document.activeElement) ? document.activeElement : choices[0];
  const tops = [...new Set(choices.map((choice) => choice.offsetTop))];
  const top = tops.at((tops.indexOf(from.offsetTop) + rows) % tops.length);
  const distance = (choice) => Math.abs(choice.offsetLeft - from.offsetLeft);
  choices.filter((choice) => choice.offsetTop === top).sort((one, other) => distance(one) - distance(other))[0].focus();
}

function closePicker() {
  find("#picker").hidden = true;
  card.focus({ preventScroll: true });
}

async function play(span) {
  if (!span) return;
  const player = find("#player");
  for (const audio of document.querySelectorAll("audio")) audio.pause();
  try {
    const fields = { reading: shown.word.reading, start: span[0] - MARGIN, end: span[1] + MARGIN };
    // A browser plays nothing before the first key or tap.
    if (await load(player, fields)) await player.play().catch(() => {});
  } catch (error) {
    showProblem(error);
  }
}
