"use strict";

// Returns an element that plays a `Sound` of sounds.py, given as JSON. It is what player.html makes.
function createPlayer(sound) {
  const player = document.createElement("div");
  const addNote = (text, className = "") => {
    player.append(Object.assign(document.createElement("small"), { textContent: text, className }));
  };
  if (!sound) {
    addNote("There is no recording to play.", "if-unplayable");
    return player;
  }
  const audio = Object.assign(document.createElement("audio"), { controls: true, preload: "none" });
  Object.assign(audio.dataset, { start: sound.start, end: sound.end ?? "" });
  for (const url of sound.urls) {
    audio.append(Object.assign(document.createElement("source"), { src: url }));
  }
  player.append(audio);
  addNote("This page only links to the recording, which cannot be reached from here.", "if-unplayable");
  if (sound.is_shortened) addNote("Only the first 30 s are played.");
  return player;
}

// Plays one clip at a time, and keeps to its stretch of the recording however often it is played.
function playOnlyTheClip(audio) {
  for (const other of document.querySelectorAll("audio")) {
    if (other !== audio) other.pause();
  }
  const start = Number(audio.dataset.start);
  const end = Number(audio.dataset.end) || Infinity;
  if (audio.currentTime < start || audio.currentTime >= end - 0.05) audio.currentTime = start;
  const timer = setInterval(() => {
    if (audio.currentTime >= end) audio.pause();
    if (audio.paused) clearInterval(timer);
  }, 20);
}

function noteIfUnplayable(element) {
  const wasLastSource = element.matches("source:last-of-type");
  if (wasLastSource || element.matches("audio")) element.closest("audio").classList.add("unplayable");
}

// These events do not bubble, so they are caught on their way down.
document.addEventListener("play", (event) => playOnlyTheClip(event.target), true);
document.addEventListener("error", (event) => noteIfUnplayable(event.target), true);
