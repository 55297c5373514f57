// The user's decisions, and the list that they make. A decision is { label } or { isDropped: true }.
class Decisions {
  constructor(review) {
    this.columns = review.columns;
    this.rows = review.rows;
    this.prefix = `asc-keras review ${review.id} `;
    this.isStored = true;
    this.load();
  }

  load() {
    this.byKey = new Map();
    try {
      for (const [key, text] of Object.entries(localStorage)) {
        if (key.startsWith(this.prefix)) this.byKey.set(key, JSON.parse(text));
      }
    } catch {
      this.isStored = false;
    }
  }

  cell(row, column) {
    return this.rows[row][this.columns.indexOf(column)] ?? "";
  }

  // A decision goes by the clip and not by its position, so it holds when the page is made again.
  // Each has an entry of its own, so two tabs do not overwrite each other's.
  keyOf(row) {
    const identity = ["filename", "start", "end", "label", "review_decision"];
    return this.prefix + JSON.stringify(identity.map((column) => this.cell(row, column)));
  }

  get(row) {
    return this.byKey.get(this.keyOf(row));
  }

  set(row, decision) {
    const key = this.keyOf(row);
    if (decision) this.byKey.set(key, decision);
    else this.byKey.delete(key);
    try {
      if (decision) localStorage.setItem(key, JSON.stringify(decision));
      else localStorage.removeItem(key);
    } catch {
      this.isStored = false;
    }
  }

  labels() {
    return [...this.byKey.values()].map((decision) => decision.label).filter(Boolean);
  }

  // Returns the cells that a row's decision changes, or null if the row does not belong in the list.
  changes(row) {
    const decision = this.get(row);
    const label = this.cell(row, "label");
    const earlierMark = this.cell(row, "review_decision");
    const isOffered = label === "" && earlierMark === "";
    if (isOffered) return decision?.label ? { label: decision.label, review_decision: "added" } : null;
    if (!decision) return {};
    if (decision.isDropped) return { review_decision: "dropped" };
    if (earlierMark === "added") return { label: decision.label };
    const firstLabel = this.cell(row, "label_before_review") || label;
    if (decision.label === firstLabel) return { label: firstLabel, review_decision: "accepted", label_before_review: "" };
    return { label: decision.label, review_decision: "changed", label_before_review: firstLabel };
  }

  asCsv() {
    const lines = [this.columns];
    this.rows.forEach((cells, row) => {
      const changes = this.changes(row);
      if (!changes) return;
      const changed = [...cells];
      for (const [column, text] of Object.entries(changes)) changed[this.columns.indexOf(column)] = text;
      lines.push(changed);
    });
    const byteOrderMark = "\ufeff"; // Without it, Excel does not read UTF-8.
    return byteOrderMark + lines.map((cells) => cells.map(csvCell).join(",") + "\n").join("");
  }
}

// Puts a ' before text that a spreadsheet would run as a formula. `unquoted` of common/tables.py takes it off again.
function csvCell(text) {
  const isFormula = /^'*[=+\-@\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  const safe = isFormula ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}
