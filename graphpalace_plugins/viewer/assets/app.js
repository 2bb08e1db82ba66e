// Join the parts: show the view in the address, and show it again after a change.
"use strict";

const VIEWS = new Map([
  ["about", { tab: "about", render: aboutView, needs: "served" }],
  ["conversations", { tab: "conversations", render: conversationsView, needs: "holdsText" }],
  ["conversation", { tab: "conversations", render: conversationView, needs: "holdsText" }],
  ["search", { tab: "search", render: searchView, needs: "holdsText" }],
  ["memory", { tab: "search", render: memoryView, needs: "holdsText" }],
  ["review", { tab: "review", render: reviewView, needs: "served" }],
  ["graph", { tab: "graph" }],
]);
const TOAST_MILLISECONDS = 6000;

class App {
  #main = byId("view");
  #showings = 0;
  #graphIsStale = false;
  #toastTimer;

  constructor(data) {
    this.data = data;
    this.served = data.served;
    this.holdsText = data.served || "contents" in data;
    this.source = data.served ? new ServedSource() : new WrittenSource(data);
  }

  start() {
    for (const tab of document.querySelectorAll("[data-view]")) tab.hidden = !this.#has(tab.dataset.view);
    this.#describe();
    this.#listen();
    this.show();
  }

  /** After a change, the view is made out of sight and then put in place, so that nothing jumps. */
  async show({ afterChange = false } = {}) {
    const { view: wanted, fields } = currentPlace();
    const view = this.#has(wanted) ? wanted : this.served ? "about" : "graph";
    const { tab, render } = VIEWS.get(view);
    const showing = ++this.#showings;
    onTheirWay.clear();
    this.#main.ariaBusy = true;
    this.#markTab(tab);
    if (render) {
      const page = make(`div.page.${view}-page`, render(fields));
      if (afterChange) await allArrived();
      if (showing === this.#showings) fill(this.#main, page);
    } else {
      await this.#showGraph(showing, afterChange);
    }
    if (showing !== this.#showings) return;
    if (!afterChange) this.#enter(view, fields);
    await allArrived();
    if (showing !== this.#showings) return;
    this.#resume(afterChange);
    this.#main.ariaBusy = false;
  }

  async changed(message) {
    document.querySelector("dialog")?.close();
    this.#keepProgress();
    this.#graphIsStale = true;
    this.#main.ariaBusy = true;
    set(this.data, await this.source.read("summary"));
    this.#describe();
    await this.show({ afterChange: true });
    this.say(message);
  }

  say(message) {
    clearTimeout(this.#toastTimer);
    fill(byId("toast"), message);
    this.#toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MILLISECONDS);
  }

  #has(view) {
    return VIEWS.has(view) && (this[VIEWS.get(view).needs] ?? true);
  }

  #markTab(current) {
    for (const tab of document.querySelectorAll("[data-view]")) {
      tab.ariaCurrent = tab.dataset.view === current ? "page" : null;
      if (tab.ariaCurrent) document.title = `${tab.textContent.trim()} · GraphPalace`;
    }
  }

  /** A large graph is slow to make, so a change that is made in its panel leaves it as it is until the next step. */
  async #showGraph(showing, afterChange) {
    if (!this.graph || (this.#graphIsStale && !afterChange)) {
      const waiting = "Working out how the rooms are linked. The first time, a large palace takes a while…";
      const loading = awaited(this.source.read("graph"), (data) => this.#replaceGraph(data, showing), waiting);
      fill(this.#main, make("div.page", heading("Graph"), loading));
      await allArrived();
      if (showing !== this.#showings || loading.hasChildNodes()) return;
    }
    if (!this.graph.element.isConnected) fill(this.#main, this.graph.element);
    this.graph.show(currentPlace().fields);
  }

  #replaceGraph(data, showing) {
    if (showing !== this.#showings) return;
    this.graph?.scene?.close();
    this.graph = new GraphView(data);
    this.#graphIsStale = false;
  }

  #scroller() {
    return this.#main.querySelector(".panel") ?? document.scrollingElement;
  }

  /** A new view starts at its top, with the focus on its heading or where one types. */
  #enter(view, { query }) {
    this.#scroller().scrollTop = 0;
    const wantsTyping =
      view === "graph"
        ? this.graph?.wantsTyping
        : view === "search" && !query && !matchMedia("(pointer: coarse)").matches;
    focusOn(wantsTyping ? byId("query") : this.#main.querySelector("h1"), { preventScroll: true });
  }

  /** Go back to where the reader was, or else to the marked memory, unless they have moved on meanwhile. */
  #resume(afterChange) {
    const [scroll, marked] = [progress.get("scroll"), this.#main.querySelector(".marked")];
    const items = this.#main.querySelectorAll(".item");
    if (!afterChange && this.#scroller().scrollTop) return;
    if (scroll !== undefined) {
      const item = items[Math.min(progress.get("item"), items.length - 1)];
      this.#scroller().scrollTop = scroll;
      if (item || afterChange) focusOn(item ?? this.#main.querySelector("h1"), { preventScroll: true });
    } else if (marked) {
      focusOn(marked, { preventScroll: true });
      const isTall = marked.offsetHeight > innerHeight / 2;
      ((isTall && marked.querySelector("mark")) || marked).scrollIntoView({ block: "center" });
    }
  }

  #keepProgress() {
    const item = [...this.#main.querySelectorAll(".item")].indexOf(document.activeElement.closest(".item"));
    progress.keep({ scroll: this.#scroller().scrollTop, item });
  }

  /** For a link to the very place that is shown, which the browser would ignore. */
  #startOver() {
    history.replaceState(null, "");
    this.show();
  }

  #listen() {
    history.scrollRestoration = "manual";
    addEventListener("hashchange", () => this.show());
    const keep = () => this.#main.ariaBusy === "false" && this.#keepProgress();
    document.addEventListener("scrollend", keep, { capture: true });
    document.addEventListener("click", (event) => {
      const target = event.target.closest("a")?.hash;
      if (target === location.hash) this.#startOver();
      else if (target) keep();
    });
    byId("skip").onclick = () => focusOn(this.#main.querySelector("h1"));
    document.onkeydown = (event) => {
      if (document.querySelector("dialog")) return;
      if (event.key === "Escape" && this.graph?.element.isConnected) {
        if (location.hash === address("graph")) this.#startOver();
        else location.hash = address("graph");
      } else if (event.key === "/" && !event.target.matches("input, select")) {
        event.preventDefault();
        if (byId("query")) byId("query").focus();
        else location.hash = address("search");
      }
    };
  }

  /** Whose palace this is, and what the page may do with it. */
  #describe() {
    const { palace, tenant, memories, editable, at, from } = this.data;
    const [mode, tone, meaning] = editable
      ? ["Editing", "good", "Changes are saved at once. The page is served to this machine only."]
      : this.served
        ? ["Read-only", "plain", "The page is served to this machine only. Reload to see what is new."]
        : from
          ? ["Not stored", "plain", "This graph is only shown. It is in no palace."]
          : this.holdsText
            ? ["Holds memory text", "wary", "This file holds memory text. Whoever gets it can read that."]
            : ["No memory text", "plain", "This file holds no memory text."];
    const name = [tenant !== "default" && tenant, palace?.split(/[\\/]/).at(-1), from].filter(Boolean).join(" · ");
    const fact = (term, value) => value && make("div", make("dt", term), make("dd", value));
    const facts = make(
      "dl.meanings",
      fact("Palace: where memories are kept", palace),
      fact("Tenant: whose they are", tenant),
      fact("Size", counted(memories, "memory")),
      fact("Written", at && when(at)),
    );
    fill(
      byId("whose"),
      make("summary", make("bdi", name), tag(mode, tone), this.holdsText && make("span.zone", `Times in ${TIME_ZONE}`)),
      make("div", make("p.small", meaning), facts),
    );
  }
}

const app = new App(JSON.parse(byId("data").textContent));
app.start();
