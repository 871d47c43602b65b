let stopTimer;

function playSpan(audio, start, end) {
  clearTimeout(stopTimer);
  for (const other of document.querySelectorAll("audio")) other.pause();
  audio.currentTime = start;
  // Follows the audio's own clock: timeupdate events come too rarely to end on a word.
  const watch = () => {
    if (audio.currentTime >= end) audio.pause();
    else if (!audio.paused) stopTimer = setTimeout(watch, 5);
  };
  audio.play().then(watch, () => {});
}

document.addEventListener("click", (event) => {
  const word = event.target.closest("button.word");
  if (!word) return;
  const take = word.closest(".take");
  for (const open of document.querySelectorAll(".word[aria-expanded=true]")) open.setAttribute("aria-expanded", "false");
  for (const detail of document.querySelectorAll(".detail")) detail.hidden = true;
  word.setAttribute("aria-expanded", "true");
  const detail = take.querySelector(".detail");
  detail.replaceChildren(word.nextElementSibling.content.cloneNode(true));
  detail.hidden = false;
  const audio = take.querySelector("audio");
  if (audio && word.dataset.start) playSpan(audio, Number(word.dataset.start), Number(word.dataset.end));
});
