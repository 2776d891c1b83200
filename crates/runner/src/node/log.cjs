// What ctsel's hooks inside jest and vitest share: they list the test files, keep the chosen ones, and log how each ends.
const fs = require("node:fs");
const path = require("node:path");

/** What ctsel asks of the hook. */
const task = JSON.parse(process.env.CTSEL_TASK);
const PAUSE_MILLISECONDS = 5;

/** A test's name is its path from the working folder, if it lies there. */
function nameOf(file) {
  const relative = path.relative(task.folder, file);
  const isOutside = relative.startsWith(`..${path.sep}`);
  return (isOutside ? file : relative).split(path.sep).join("/");
}

function listingOf(test) {
  return { test, file: test };
}

function linesOf(events) {
  return events.map((event) => `${JSON.stringify(event)}\n`).join("");
}

/** The names of the tests to run, in order. */
async function chosenOf(listed) {
  if (task.choice === "all") {
    return listed;
  }
  return task.choice === "ask" ? ask(listed) : task.choice.only;
}

/** Asks ctsel, as `questions.rs` describes. */
async function ask(listed) {
  const name = path.join(process.env.CTSEL_QUESTIONS, String(process.pid));
  fs.writeFileSync(name, linesOf(listed.map(listingOf)));
  fs.renameSync(name, `${name}.question`);
  // If ctsel was killed and its folder is gone, the reading fails.
  while (!fs.existsSync(`${name}.answer`) && fs.existsSync(path.dirname(name))) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  }
  const numbers = fs.readFileSync(`${name}.answer`, "utf8").split("\n").slice(0, -1);
  fs.unlinkSync(`${name}.answer`);
  return numbers.map((number) => listed[number]);
}

/** The log of one start of a runner. A "turn" is one file in one of the runner's projects. */
class Log {
  constructor() {
    this.file = path.join(process.env.CTSEL_EVENTS, "log");
    /** For each test, how many of its turns have not ended, and the results that are held back. */
    this.turns = new Map();
    /** For each chosen test, its position in the plan. */
    this.positions = new Map();
  }

  /** Lists the files of these turns, and returns the turns that are to run, in the order given. */
  async choose(turns, fileOf) {
    for (const turn of turns) {
      const test = nameOf(fileOf(turn));
      const waiting = this.turns.get(test)?.waiting ?? 0;
      this.turns.set(test, { waiting: waiting + 1, unlogged: [] });
    }
    const listed = [...this.turns.keys()].sort();
    this.write(listed.map(listingOf));

    const chosen = await chosenOf(listed);
    this.positions = new Map(chosen.map((test, position) => [test, position]));
    return turns.filter((turn) => this.positions.has(nameOf(fileOf(turn))));
  }

  /** Chosen turns, in the order of the plan. */
  inPlanOrder(turns, fileOf) {
    const placed = turns.map((turn) => ({ turn, position: this.positions.get(nameOf(fileOf(turn))) }));
    return placed.sort((a, b) => a.position - b.position).map(({ turn }) => turn);
  }

  /** Logs the end of a turn. A pass counts only once the file's other turns have ended, as the runner may stop early. */
  ended(file, result) {
    const test = nameOf(file);
    const turns = this.turns.get(test);
    if (!turns) {
      return;
    }
    turns.waiting -= 1;
    turns.unlogged.push({ test, ...result });
    if (turns.waiting <= 0 || result.outcome === "failed") {
      this.write(turns.unlogged.splice(0));
    }
  }

  write(events) {
    fs.appendFileSync(this.file, linesOf(events));
  }
}

module.exports = { Log, task };
