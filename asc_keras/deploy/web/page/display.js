// Everything that the page shows. Labels are only ever set as text, so they may hold any characters.

const MOST_BARS = 5;
const QUIETEST_DB = -80; // The left end of the level meter, relative to full scale.

const element = (selector) => document.querySelector(selector);

/** Show a headline and a sentence below it. The state is "label" if the headline is one of the model's labels. */
export function showState(state, headline, detail) {
  element("#display").dataset.state = state;
  // A screen reader speaks every change of this text, so an answer that stays the same is not set again.
  if (element("#answer").textContent !== headline) element("#answer").textContent = headline;
  element("#detail").textContent = detail;
}

/** Show a warning or an error, or hide the last one if the text is empty. */
export function showNotice(text) {
  element("#notice").textContent = text;
  element("#notice").hidden = !text;
}

export function showLabels(labels) {
  const items = labels.map((label) => Object.assign(document.createElement("li"), { textContent: label }));
  element("#about ul").replaceChildren(...items);
  element("#about summary").textContent = `The ${labels.length} sounds that this model knows`;
  element("#about").hidden = false;
}

/** Show what `classify` returned for this many seconds of sound. */
export function showAnswer({ label, reason, probabilities }, labels, seconds) {
  const ranked = labels.map((name, index) => ({ name, probability: probabilities[index] }));
  ranked.sort((a, b) => b.probability - a.probability);
  if (reason === "silent") {
    showState(reason, "Silence", "No sound is arriving. The microphone may be muted.");
  } else if (reason === "unfamiliar") {
    showState(reason, "Unfamiliar sound", "This is unlike the recordings that the model learnt from.");
  } else {
    showState("label", label, `${percent(ranked[0].probability)} likely, from the last ${+seconds.toFixed(1)} s`);
  }
  showBars(reason === "silent" ? [] : ranked.slice(0, MOST_BARS));
  element("#likeliest").classList.toggle("doubtful", reason !== null);
}

export function showLevel(samples) {
  const peak = samples.reduce((highest, sample) => Math.max(highest, Math.abs(sample)), 0);
  const share = 1 - (20 * Math.log10(peak)) / QUIETEST_DB;
  element("#level div").style.width = percent(Math.min(Math.max(share, 0), 1));
}

export function clearAnswer() {
  showBars([]);
  showLevel([]);
}

function showBars(ranked) {
  const list = element("#likeliest");
  while (list.children.length > ranked.length) list.lastElementChild.remove();
  while (list.children.length < ranked.length) list.append(element("#bar").content.firstElementChild.cloneNode(true));
  ranked.forEach(({ name, probability }, index) => {
    const row = list.children[index];
    row.querySelector(".label").textContent = name;
    row.querySelector(".percent").textContent = percent(probability);
    row.querySelector(".track div").style.width = percent(probability);
  });
}

function percent(share) {
  return `${Math.round(100 * share)}%`;
}
