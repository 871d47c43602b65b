// Opens a word's panel and plays it. Events are delegated, so a report may arrive after this script.
// It gives other scripts playSpan, stopPlaying and closePanel, and the events word-opening and word-opened.
const { playSpan, stopPlaying, closePanel } = (() => {
  let context;
  let playing;
  let turn = 0; // tells a sound that is still being decoded that it is no longer wanted
  const decoded = new WeakMap();

  function decode(audio) {
    if (!decoded.has(audio)) {
      const text = atob(audio.src.slice(audio.src.indexOf(",") + 1));
      const bytes = new Uint8Array(text.length);
      for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
      decoded.set(audio, context.decodeAudioData(bytes.buffer));
    }
    return decoded.get(audio);
  }

  // Without "playback", an iPhone's silent switch mutes Web Audio. But it ends a microphone's track, so a recording's type stays.
  function setAudioSession(type) {
    if (navigator.audioSession && navigator.audioSession.type !== "play-and-record") navigator.audioSession.type = type;
  }

  function stopSpan() {
    turn += 1;
    if (!playing) return;
    playing.stop();
    playing = undefined;
    setAudioSession("auto");
  }

  function stopPlaying() {
    stopSpan();
    for (const audio of document.querySelectorAll("audio")) audio.pause();
  }

  // Cuts the span from the decoded samples, because some browsers seek inaccurately.
  async function playSpan(audio, start = 0, end = undefined) {
    stopPlaying();
    const own = turn;
    context ??= new AudioContext();
    context.resume();
    const buffer = await decode(audio);
    if (own !== turn) return;
    setAudioSession("playback");
    playing = new AudioBufferSourceNode(context, { buffer });
    playing.onended = () => own === turn && stopSpan();
    playing.connect(context.destination);
    playing.start(0, start, (end ?? buffer.duration) - start);
  }

  const openWord = () => document.querySelector(".word[aria-expanded=true]");

  function closePanel() {
    const word = openWord();
    const panel = document.querySelector(".detail");
    if (panel?.contains(document.activeElement)) word?.focus();
    word?.setAttribute("aria-expanded", "false");
    panel?.remove();
  }

  function openPanel(word) {
    const top = word.getBoundingClientRect().top;
    closePanel();
    const panel = Object.assign(document.createElement("div"), { className: "detail", lang: document.documentElement.lang });
    panel.setAttribute("role", "status");
    const close = Object.assign(document.createElement("button"), { type: "button", className: "close", textContent: "×" });
    close.setAttribute("aria-label", word.closest(".text").dataset.close ?? "Close");
    panel.append(close, word.nextElementSibling.content.cloneNode(true));
    (word.closest(".unit") ?? word.nextElementSibling).after(panel);
    word.setAttribute("aria-expanded", "true");
    word.dispatchEvent(new CustomEvent("word-opened", { bubbles: true, detail: { panel } }));
    // The word stays under the finger when a panel above it closes. Then the panel comes into view, if both fit.
    window.scrollBy(0, word.getBoundingClientRect().top - top);
    panel.scrollIntoView({ block: "nearest" });
    word.scrollIntoView({ block: "nearest" });
  }

  function playWord(word) {
    const audio = word.closest(".take")?.querySelector("audio");
    if (audio && word.dataset.start) playSpan(audio, Number(word.dataset.start), Number(word.dataset.end));
  }

  // A text is one Tab stop, and the arrow keys move within it.
  function focusWord(word) {
    for (const other of word.closest(".text").querySelectorAll("button.word")) other.tabIndex = other === word ? 0 : -1;
    word.focus({ preventScroll: true });
  }

  function tapWord(word) {
    if (!word.dispatchEvent(new CustomEvent("word-opening", { bubbles: true, cancelable: true }))) return;
    focusWord(word);
    if (word === openWord()) return closePanel();
    openPanel(word);
    playWord(word);
  }

  function playModel(text) {
    const clip = [...document.querySelectorAll("audio[data-voice]")].find((audio) => audio.dataset.voice === text);
    if (clip) playSpan(clip);
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest("button.word")) tapWord(target.closest("button.word"));
    else if (target.closest(".detail .close")) closePanel();
    else if (target.closest(".detail .again")) playWord(openWord());
    else if (target.closest("[data-say]")) playModel(target.closest("[data-say]").dataset.say);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") return closePanel();
    if (!event.target.matches?.("button.word") || event.altKey || event.metaKey) return;
    const words = [...event.target.closest(".text").querySelectorAll("button.word")];
    const index = words.indexOf(event.target);
    const next = words[{ ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: words.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    focusWord(next);
    next.scrollIntoView({ block: "nearest" });
  });

  document.addEventListener("play", stopSpan, true);

  // Paper cannot be unfolded.
  let folded = [];
  window.addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll("details:not([open])")];
    for (const details of folded) details.open = true;
  });
  window.addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
  });

  return { playSpan, stopPlaying, closePanel };
})();
