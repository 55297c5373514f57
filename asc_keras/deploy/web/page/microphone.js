// Opens the microphone without the browser's processing, and delivers mono sound at the model's sample rate.

import { Resampler } from "./resampler.js";

// These are made for calls. They remove steady sounds and change the level, and the model listens to both.
const PROCESSING = {
  echoCancellation: "echo cancellation",
  noiseSuppression: "noise suppression",
  autoGainControl: "automatic gain control",
  voiceIsolation: "voice isolation",
};

const REFUSALS = {
  NotAllowedError:
    "The microphone is blocked. Allow it for this site, usually at the icon beside the address, and for this " +
    "browser in the device's settings. Then try again.",
  NotFoundError: "No microphone was found. Connect one, and try again.",
  NotReadableError: "The microphone could not be started. Close any other app that uses it, and try again.",
};

// A microphone is too narrow if it holds less than this share of the frequencies that the model knows.
const NARROW_SHARE = 2 / 3;

/** Return why this page can never get a microphone, or null if it may ask for one. */
export function whyUnavailable() {
  if (!window.isSecureContext) {
    return "Browsers give the microphone only to secure pages. Open this one with https://, or on localhost.";
  }
  if (!navigator.mediaDevices?.getUserMedia || !window.AudioWorkletNode) {
    return "This browser gives pages no microphone. Open the page in a recent Chrome, Safari or Firefox.";
  }
  return null;
}

/**
 * Start listening. `onSound` gets each Float32Array of samples, and `onLost` is called if the microphone goes away.
 * Returns `{ warnings, close }`. If there is no microphone to be had, the error's message says why and what to do.
 */
export async function openMicrophone({ sampleRateHz, highestHz }, onSound, onLost) {
  const stream = await askForStream();
  const [track] = stream.getAudioTracks();
  const granted = track.getSettings();
  let context, capture;

  function close() {
    if (capture) capture.port.onmessage = null;
    track.stop();
    context?.close();
  }

  try {
    // At the microphone's own rate the browser resamples nothing. If it does not tell that rate, it picks one.
    context = new AudioContext({ sampleRate: granted.sampleRate || undefined });
    await context.audioWorklet.addModule("capture.js");
    capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
    const resampler = new Resampler(context.sampleRate, sampleRateHz);
    capture.port.onmessage = ({ data }) => onSound(resampler.resample(data));
    // The node's output is silent. Some browsers run only the nodes that lead to the speakers.
    context.createMediaStreamSource(stream).connect(capture).connect(context.destination);
    await context.resume();
  } catch (error) {
    close();
    throw new Error(`The microphone's sound could not be read (${error.message}).`);
  }
  track.addEventListener("ended", onLost);
  return { warnings: warningsAbout(granted, context.sampleRate, highestHz), close };
}

async function askForStream() {
  const audio = Object.fromEntries(Object.keys(PROCESSING).map((name) => [name, false]));
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    throw new Error(REFUSALS[error.name] ?? `The microphone could not be opened (${error.name}: ${error.message}).`);
  }
}

function warningsAbout(granted, rateHz, highestHz) {
  const warnings = [];
  const stillOn = Object.keys(PROCESSING).filter((name) => granted[name]);
  if (stillOn.length > 0) {
    const names = stillOn.map((name) => PROCESSING[name]).join(" and ");
    warnings.push(`This browser keeps its ${names} on, so the answers may be wrong.`);
  }
  if (rateHz / 2 < NARROW_SHARE * highestHz) {
    warnings.push(
      `This microphone hears up to ${rateHz / 2} Hz and the model up to ${Math.round(highestHz)} Hz, so the ` +
        "answers may be wrong. If it is a headset, use the device's own microphone instead.",
    );
  }
  return warnings;
}
