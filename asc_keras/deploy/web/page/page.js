// Joins the microphone, the model and the display.

import { loadClassifier } from "./classifier.js";
import { clearAnswer, showAnswer, showLabels, showLevel, showNotice, showState } from "./display.js";
import { openMicrophone, whyUnavailable } from "./microphone.js";

const LONGEST_HOP_SECONDS = 1;

const button = document.querySelector("#listen");
let classifier;
let session = null; // While the page listens: the microphone, the latest sound, and how far the answers have come.

async function load() {
  const obstacle = whyUnavailable();
  if (obstacle) return showFailure("No microphone", obstacle);
  showState("idle", "Loading…", "The model and its runtime take about 10 MB.");
  try {
    classifier = await loadClassifier();
  } catch (error) {
    return showFailure("The model did not load", error.message ?? "One of the files of LiteRT.js is missing.");
  }
  showLabels(classifier.settings.labels);
  showState("idle", "Ready", "Press Listen, and allow the microphone.");
  button.addEventListener("click", () => (session ? stop() : start()));
  button.disabled = false;
}

async function start() {
  showNotice("");
  showState("idle", "Asking…", "The browser may ask whether this page can use the microphone.");
  button.disabled = true;
  try {
    const microphone = await openMicrophone(classifier.settings, hear, onMicrophoneLost);
    const recent = new Float32Array(classifier.settings.samples);
    session = { microphone, recent, heard: 0, answered: 0, isBusy: false, wakeLock: keepScreenOn() };
    showNotice(microphone.warnings.join("\n"));
    showState("idle", "Listening…", "");
  } catch (error) {
    showFailure("No microphone", error.message);
  }
  showButton();
}

function stop() {
  session.microphone.close();
  session.wakeLock?.then((lock) => lock?.release());
  session = null;
  clearAnswer();
  showNotice("");
  showState("idle", "Stopped", "The microphone is off.");
  showButton();
}

function onMicrophoneLost() {
  stop();
  showFailure("No microphone", "The microphone was unplugged, or taken away from this page. Press Listen again.");
}

function hear(block) {
  if (!session) return;
  const { recent } = session;
  const kept = block.subarray(Math.max(block.length - recent.length, 0));
  recent.copyWithin(0, kept.length);
  recent.set(kept, recent.length - kept.length);
  session.heard += block.length;
  showLevel(block);

  const hop = Math.min(LONGEST_HOP_SECONDS * classifier.settings.sampleRateHz, recent.length / 2);
  if (session.heard - session.answered >= hop && !session.isBusy) answer(session);
}

async function answer(current) {
  const { labels, sampleRateHz } = classifier.settings;
  const samples = current.recent.slice(-current.heard); // At first there is less than the model takes.
  current.answered = current.heard;
  current.isBusy = true;
  const started = performance.now();
  try {
    const result = await classifier.classify(samples);
    if (current !== session) return;
    showAnswer(result, labels, samples.length / sampleRateHz);
    document.dispatchEvent(new CustomEvent("answer", { detail: { ...result, samples } }));
  } catch (error) {
    if (current === session) stop();
    showFailure("The model failed", error.message);
  }
  // A rest as long as the work lets a slow device catch up with the sound. It answers less often, but never late.
  setTimeout(() => (current.isBusy = false), performance.now() - started);
}

/** Return a promise of a wake lock, or of null where the device refuses one. A dark screen would end the listening. */
function keepScreenOn() {
  return navigator.wakeLock?.request("screen").catch(() => null);
}

function showButton() {
  button.textContent = session ? "Stop" : "Listen";
  button.classList.toggle("listening", session !== null);
  button.disabled = false;
}

function showFailure(headline, explanation) {
  showState("failed", headline, "");
  showNotice(explanation);
}

load();
