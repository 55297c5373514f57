// Shows the clips a page at a time, since a browser cannot hold thousands of players.
const CLIPS_PER_PAGE = 25;
const NEW_CLASS = "\n"; // No label can be this.

const byId = (id) => document.getElementById(id);
const review = JSON.parse(byId("review").textContent);
const decisions = new Decisions(review);
const cardOfElement = new WeakMap();
const copies = new Map();
let selected = []; // The cards that the filters let through. Deciding on one does not move the others.
let pageNumber = 0;
let hasUnsavedChanges = false;

const labelOf = (card) => decisions.cell(card.row, "label");
const allLabels = () => [...new Set([...review.labels, ...decisions.labels()])];
const isDecided = (card) => Boolean(decisions.get(card.row) || decisions.cell(card.row, "review_decision"));
const grouped = (count) => count.toLocaleString("en");

// Choosing the clips.

function fillFilters() {
  byId("show").add(new Option(`All clips (${grouped(review.cards.length)})`, ""));
  for (const [problem, title] of review.problems) {
    const count = review.cards.filter((card) => card.problems.includes(problem)).length;
    if (count) byId("show").add(new Option(`${title} (${grouped(count)})`, problem));
  }
  byId("show").add(new Option("Not yet decided", "undecided"));
  byId("show").add(new Option("Decided", "decided"));
  byId("class").add(new Option("All classes", ""));
  for (const label of review.labels) byId("class").add(new Option(label, label));
}

function isShown(card, show) {
  if (show === "decided") return isDecided(card);
  if (show === "undecided") return !isDecided(card);
  return show === "" || card.problems.includes(show);
}

function applyFilters(firstPage = 0) {
  const show = byId("show").value;
  const label = byId("class").value;
  const folded = (text) => text.normalize().toLowerCase();
  const search = folded(byId("search").value.trim());
  selected = review.cards
    .filter((card) => isShown(card, show))
    .filter((card) => label === "" || (labelOf(card) || card.suggested) === label)
    .filter((card) => folded(card.name).includes(search));
  if (show === "copy") selected.sort((first, second) => first.copy_group - second.copy_group);
  showPage(firstPage);
}

function showPage(number) {
  const lastPage = Math.max(Math.ceil(selected.length / CLIPS_PER_PAGE) - 1, 0);
  pageNumber = Math.min(number, lastPage);
  byId("saved").hidden = true;
  const first = pageNumber * CLIPS_PER_PAGE;
  const cards = selected.slice(first, first + CLIPS_PER_PAGE);
  byId("clips").replaceChildren(...cards.map(createClip));
  const range = `${grouped(first + 1)} to ${grouped(first + cards.length)} of ${grouped(selected.length)}`;
  byId("position").textContent = cards.length ? range : "No clip matches.";
  byId("previous").disabled = pageNumber === 0;
  byId("next").disabled = pageNumber === lastPage;
  const view = { show: byId("show").value, class: byId("class").value, page: pageNumber + 1 };
  history.replaceState(null, "", `#${new URLSearchParams(view)}`); // So a reload comes back to the same clips.
  showDecisions();
}

function restoreView() {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const id of ["show", "class"]) {
    byId(id).value = view.get(id) ?? "";
    if (byId(id).selectedIndex < 0) byId(id).selectedIndex = 0;
  }
  applyFilters(Math.max(parseInt(view.get("page")) - 1 || 0, 0));
}

// Showing a clip.

function createClip(card) {
  const clip = byId("clip").content.firstElementChild.cloneNode(true);
  const part = (selector) => clip.querySelector(selector);
  const label = labelOf(card);
  cardOfElement.set(clip, card);
  clip.setAttribute("aria-label", card.name);
  part("img").src = card.picture;
  part(".media").append(createPlayer(card.sound));
  part(".name").textContent = card.name;
  if (card.start !== null) part(".times").textContent = `from ${clockTime(card.start)} to ${clockTime(card.end)}`;
  for (const element of clip.querySelectorAll(".label")) element.textContent = label;
  for (const element of clip.querySelectorAll(".suggested")) element.textContent = card.suggested;
  part(".confidence").textContent = `${Math.min(Math.round(100 * card.confidence), 99)}%`;
  part(".problems").textContent = problemsText(card);
  part(".has-label").hidden = part("[data-action=accept]").hidden = label === "";
  part(".has-suggestion").hidden = card.suggested === null;
  part("[data-action=suggestion]").hidden = card.suggested === null || card.suggested === label;
  if (label === "") {
    part("[data-action=suggestion]").firstChild.textContent = "Label as ";
    part("[data-action=drop]").textContent = "Skip";
  }
  return clip;
}

function clockTime(seconds) {
  const hundredths = Math.round(100 * seconds);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

function problemsText(card) {
  const sentences = [];
  for (const [problem, title] of review.problems) {
    if (problem === "doubtful" || !card.problems.includes(problem)) continue;
    const differing = (other) => labelOf(other) !== labelOf(card);
    const copy = problem === "copy" ? copies.get(card.copy_group).find(differing) : undefined;
    sentences.push(copy ? `${title}: ${copy.name} is ${labelOf(copy)}.` : `${title}.`);
  }
  return sentences.join(" ");
}

function stateText(card) {
  const decision = decisions.get(card.row);
  const earlierMark = decisions.cell(card.row, "review_decision");
  if (!decision) return earlierMark ? `It was ${earlierMark} in an earlier review.` : "";
  if (decision.isDropped) return labelOf(card) ? "Dropped" : "Skipped";
  if (decision.label === labelOf(card)) return "Kept";
  return labelOf(card) ? `Changed to ${decision.label}` : `Labelled ${decision.label}`;
}

function showDecisions() {
  const labels = allLabels();
  for (const clip of byId("clips").children) {
    const card = cardOfElement.get(clip);
    const decision = decisions.get(card.row);
    const button = (action) => clip.querySelector(`[data-action=${action}]`);
    clip.dataset.decided = "";
    if (decision) clip.dataset.decided = decision.isDropped ? "dropped" : "labelled";
    const state = clip.querySelector(".state");
    if (state.textContent !== stateText(card)) state.textContent = stateText(card); // Screen readers say each change.
    button("accept").setAttribute("aria-pressed", decision?.label === labelOf(card));
    button("suggestion").setAttribute("aria-pressed", decision?.label === card.suggested);
    button("drop").setAttribute("aria-pressed", Boolean(decision?.isDropped));
    button("undo").disabled = !decision;
    fillLabelChoice(clip.querySelector("select"), labels, decision?.label ?? "");
  }
  const decided = review.cards.filter(isDecided).length;
  byId("progress").textContent = `${grouped(decided)} of ${grouped(review.cards.length)} decided`;
  byId("no-storage").hidden = decisions.isStored;
}

function fillLabelChoice(select, labels, chosen) {
  const values = ["", ...labels, NEW_CLASS];
  const isCurrent = values.length === select.length && values.every((value, index) => select[index].value === value);
  if (!isCurrent) {
    const options = labels.map((label) => new Option(label, label));
    select.replaceChildren(new Option("Relabel…", ""), ...options, new Option("A new class…", NEW_CLASS));
  }
  select.value = chosen;
}

// Deciding.

function decide(clip, decision) {
  decisions.set(cardOfElement.get(clip).row, decision);
  hasUnsavedChanges = true;
  byId("saved").hidden = true;
  showDecisions();
}

// Returns whether the clip allows the action.
function act(clip, action) {
  const card = cardOfElement.get(clip);
  const decision = {
    accept: { label: labelOf(card) },
    suggestion: { label: card.suggested },
    drop: { isDropped: true },
    undo: null,
  }[action];
  if (decision && !decision.label && !decision.isDropped) return false;
  decide(clip, decision);
  return true;
}

function relabel(clip, choice) {
  const label = choice === NEW_CLASS ? askForClass() : choice;
  if (label) decide(clip, { label });
  else if (choice === "") decide(clip, null);
  else showDecisions();
}

// A list is refused if two of its labels differ only in case or spaces, so such a name means the existing class.
function askForClass() {
  const tidy = (text) => text.normalize().replace(/\s+/g, " ").trim();
  const name = tidy(prompt("The name of the new class") ?? "");
  return allLabels().find((label) => tidy(label).toLowerCase() === name.toLowerCase()) ?? name;
}

function save() {
  const url = URL.createObjectURL(new Blob([decisions.asCsv()], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href: url, download: "reviewed.csv" }).click();
  hasUnsavedChanges = false;
  byId("saved").hidden = false;
}

// The keyboard.

function turnPage(step) {
  showPage(pageNumber + step);
  byId("clips").firstElementChild?.focus();
}

function moveOn(clip) {
  if (clip.nextElementSibling) clip.nextElementSibling.focus();
  else if (!byId("next").disabled) turnPage(1);
}

function moveBack(clip) {
  if (clip.previousElementSibling) {
    clip.previousElementSibling.focus();
  } else if (!byId("previous").disabled) {
    showPage(pageNumber - 1);
    byId("clips").lastElementChild.focus();
  }
}

function playOrPause(clip) {
  const audio = clip.querySelector("audio");
  if (audio?.paused) audio.play().catch(() => {}); // The player itself says if there is nothing to play.
  else audio?.pause();
}

function actAndMoveOn(action) {
  return (clip) => {
    if (act(clip, action)) moveOn(clip);
  };
}

const KEYS = new Map([
  ["j", moveOn],
  ["k", moveBack],
  ["p", playOrPause],
  ["a", actAndMoveOn("accept")],
  ["s", actAndMoveOn("suggestion")],
  ["d", actAndMoveOn("drop")],
  ["r", (clip) => clip.querySelector("select").focus()],
  ["u", (clip) => act(clip, "undo")],
]);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const clip = event.target.closest(".clip");
  if (event.key === "Escape") (clip ?? byId("clips").firstElementChild)?.focus();
  const isSpaceOnClip = event.key === " " && event.target === clip;
  const command = isSpaceOnClip ? playOrPause : KEYS.get(event.key.toLowerCase());
  if (!command || event.target.matches("input, select")) return;
  event.preventDefault();
  if (clip) {
    clip.focus();
    command(clip);
  } else {
    byId("clips").firstElementChild?.focus(); // The first key only shows which clip the next one is for.
  }
}

for (const card of review.cards.filter((card) => card.copy_group !== null)) {
  if (!copies.has(card.copy_group)) copies.set(card.copy_group, []);
  copies.get(card.copy_group).push(card);
}
byId("filters").addEventListener("input", () => applyFilters());
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
byId("save").addEventListener("click", save);
byId("clips").addEventListener("change", (event) => relabel(event.target.closest(".clip"), event.target.value));
byId("clips").addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (!button) return;
  const clip = button.closest(".clip");
  if (button.dataset.action === "undo") clip.focus(); // The button is about to be disabled.
  act(clip, button.dataset.action);
});
document.addEventListener("keydown", onKey);
window.addEventListener("storage", () => {
  if (!decisions.isStored) return; // Loading would forget the decisions that only this tab has.
  decisions.load();
  showDecisions();
});
window.addEventListener("beforeunload", (event) => {
  if (hasUnsavedChanges && !decisions.isStored) event.preventDefault();
});
fillFilters();
restoreView();
