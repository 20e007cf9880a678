import { ask } from "./ask.js";
import { show } from "./dom.js";
import { note, sentence } from "./parts.js";

// Panel is a section that asks for its own data. It remembers what was chosen in it for each job.
export class Panel {
  #choices = new Map();
  #pages = new Map();
  #subject;
  #request;
  #final;

  // draw takes an answer, or null while there is none. With `once`, an answer does not change with time.
  constructor(path, draw, { once = false } = {}) {
    Object.assign(this, { path, draw, once });
  }

  // refresh takes the job's status, and any further parameters that say what the panel is about.
  refresh(job, parameters = {}) {
    this.job = job;
    this.parameters = { job: job.name, ...parameters };
    const subject = JSON.stringify([job.id, parameters]);
    if (subject !== this.#subject) {
      this.#subject = subject;
      this.#blank("Reading…");
      this.#load();
    } else if (!this.#request && !this.#final) this.#load();
  }

  get chosen() {
    return { ...this.#choices.get(this.#subject), ...this.#pages.get(this.#subject) };
  }

  // choose goes back to the first page.
  choose(changes) {
    this.#choices.set(this.#subject, { ...this.#choices.get(this.#subject), ...changes });
    this.turn(0);
  }

  // turn goes to a page. anchor has the parameters that keep a later one where it is while new rows come.
  turn(offset, anchor = {}) {
    this.#pages.set(this.#subject, offset ? { offset, ...anchor } : {});
    this.#load();
  }

  async #load() {
    this.#request?.abort();
    const request = new AbortController();
    this.#request = request;
    this.#final = false;
    const { answer, error } = await ask(this.path, { ...this.parameters, ...this.chosen }, request.signal);
    if (request.signal.aborted) return;
    this.#request = null;
    if (!answer) return this.#blank(error ?? "Reading…");
    this.#final = this.once;
    this.draw(answer);
  }

  #blank(text) {
    show(this.path, note(...sentence(text)));
    this.draw(null);
  }
}
