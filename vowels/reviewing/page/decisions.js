// The reviewer's work: a list of steps in the browser's storage, and the table of corrections that it makes.
//
// A step is {token, cell, decision}, and a token's last step counts. `cell` is the token's id as CSV holds it.
// A decision is {verdict, values}, with hertz by column, or null for a token that was started again.

class Decisions {
  constructor(key, warn) {
    this.key = `lpcore-review-${key}`;
    this.warn = warn;
    this.steps = [];
    this.stored = true;
    this.load();
  }

  // Other tabs may be working on the same table, so every change starts from what is stored.
  load() {
    try {
      if (this.stored) this.steps = JSON.parse(localStorage.getItem(this.key)) ?? [];
    } catch {
      this.loseStorage();
    }
    this.latest = new Map(this.steps.map((step) => [step.token, step]));
  }

  store() {
    try {
      localStorage.setItem(this.key, JSON.stringify(this.steps));
    } catch {
      this.loseStorage();
    }
    this.load();
  }

  loseStorage() {
    this.stored = false;
    this.warn("This browser cannot keep your work: save the corrections before you leave.");
  }

  of(token) {
    return this.latest.get(token.token)?.decision ?? null;
  }

  decide(token, decision) {
    this.load();
    this.steps.push({ token: token.token, cell: token.cell, decision });
    this.store();
  }

  // Takes back the last step on one of these tokens, and returns that token's place among them, or -1.
  undo(tokens) {
    this.load();
    const ids = tokens.map((token) => token.token);
    const last = this.steps.findLastIndex((step) => ids.includes(step.token));
    if (last < 0) return -1;
    const [step] = this.steps.splice(last, 1);
    this.store();
    return ids.indexOf(step.token);
  }

  // An accepted token has a row with no values, which changes nothing but records that it was checked.
  csv(earlier) {
    this.load();
    const rows = new Map(earlier.map((row) => [row.cell, row]));
    for (const { cell, decision } of this.latest.values()) {
      if (decision && !rows.has(cell)) rows.set(cell, decision);
    }
    const columns = [...new Set([...rows.values()].flatMap((row) => Object.keys(row.values)))].sort();
    const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const lines = [["token", ...columns, "reject"]];
    for (const [cell, { verdict, values }] of rows) {
      lines.push([cell, ...columns.map((column) => String(values[column] ?? "")), String(verdict === "rejected")]);
    }
    return lines.map((line) => line.map(quoted).join(",") + "\n").join("");
  }
}
