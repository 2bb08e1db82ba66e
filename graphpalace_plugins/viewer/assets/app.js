// Join the parts: read the data, fill the page, and answer clicks and keys.
"use strict";

/** Where memory text comes from: the server, or the file itself. */
class Source {
  constructor({ served, contents }, model) {
    this.served = served;
    this.holdsText = served || contents !== null;
    this.written = new Map(contents?.map((held) => [model.roomsAt([held.place])[0], held]));
  }

  async room(room, offset, after = "") {
    if (this.served) return this.#ask("room", { wing: room.wing.name, room: room.name, offset, after });
    return this.written.get(room) ?? { drawers: [], totalDrawers: 0, facts: [], totalFacts: 0 };
  }

  search(query) {
    return this.#ask("search", { query });
  }

  async #ask(path, fields) {
    const token = new URLSearchParams(location.search).get("token");
    const reply = await fetch(`/${path}?${new URLSearchParams({ ...fields, token })}`).catch(() => {
      throw new Error("The viewer does not answer. Start it again with graphpalace explore.");
    });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }
}

class App {
  #pathStart = null;

  constructor(data) {
    this.model = new PalaceModel(data);
    this.source = new Source(data, this.model);
    this.#describe(data);
    fill(byId("overview"), overviewPanel(this, this.model, data.findings));
    this.scene = this.#makeScene(data);
    this.#listen();
  }

  open(node, options) {
    if (this.#pathStart && !node.isWing && node !== this.#pathStart) {
      this.#showPath(this.#pathStart, node);
    } else if (node.isWing) {
      this.#show(wingPanel(this, node), new Focus([node], node.rooms.values()), options);
    } else {
      const around = [node.wing, ...node.links.map((link) => farEnd(link, node))];
      this.#show(roomPanel(this, node), new Focus([node], around), options);
    }
  }

  showFinding(title, note, rooms) {
    const focus = rooms.length
      ? new Focus(
          rooms,
          rooms.map((room) => room.wing),
        )
      : null;
    this.#show(findingPanel(this, title, note, rooms), focus);
  }

  startPath(room) {
    this.#setPathStart(room);
    this.scene?.show(null);
    byId("query").value = "";
    byId("query").focus();
    this.#find();
  }

  #setPathStart(room) {
    this.#pathStart = room;
    byId("prompt").hidden = !room;
    if (room)
      fill(byId("prompt"), "Path from ", make("b", make("bdi", room.name)), ": click or find a room. Esc cancels.");
  }

  #showPath(start, goal) {
    const steps = this.model.path(start, goal);
    const focus = steps
      ? new Focus(
          steps.map((step) => step.node),
          [],
          { isPath: true },
        )
      : new Focus([start, goal]);
    this.#setPathStart(null);
    this.#show(pathPanel(this, start, goal, steps), focus);
  }

  #show(children, focus, options) {
    const close = Object.assign(
      button("close", () => this.#close(), "×"),
      { ariaLabel: "Close" },
    );
    Object.assign(fill(byId("details"), close, children), { hidden: !children, scrollTop: 0 });
    this.scene?.show(focus, options);
  }

  #close(options) {
    this.#setPathStart(null);
    this.#show(null, null, options);
  }

  #picked(node) {
    if (node) this.open(node);
    else if (!this.#pathStart) this.#close({ fly: false });
  }

  /** List the places that match what is typed, with whatever is to follow them. */
  #find(memories) {
    const query = byId("query").value.trim();
    const found = query ? this.model.find(query) : [];
    const places = section("Wings and rooms", found, (node) => nodeRow(this, node), { first: memories ? 4 : 12 });
    const offer = this.source.served && button("pill", () => this.#search(query), "Search memories");
    const none = [make("h3", "Wings and rooms"), make("p.quiet", "None has that name.")];
    fill(byId("results"), places ?? none, memories ?? (offer && [make("h3", "Memories"), offer]));
    byId("results").hidden = !query;
    byId("overview").hidden = Boolean(query);
    return found;
  }

  #search(query) {
    this.#find(awaited(this.source.search(query), (hits) => hitRows(this, this.model, hits)));
  }

  /** Enter opens the best place, and on a served page it also searches. */
  #submit() {
    const query = byId("query").value.trim();
    const [best] = this.#find();
    if (query && this.source.served && !this.#pathStart) this.#search(query);
    if (best) this.open(best);
  }

  #listen() {
    byId("query").oninput = () => this.#find();
    byId("home").onclick = () => this.#close();
    byId("finder").onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    document.onkeydown = (event) => {
      if (event.key === "Escape") this.#close();
      if (event.key === "/" && event.target !== byId("query")) {
        event.preventDefault();
        byId("query").focus();
      }
    };
  }

  #describe({ tenant, at }) {
    const { wings, rooms, links } = this.model;
    const drawers = rooms.reduce((sum, room) => sum + room.drawers, 0);
    const tunnels = links.filter((link) => link.kind === "tunnel").length;
    const totals = [counted(rooms.length, "room"), counted(drawers, "drawer"), counted(tunnels, "tunnel")];
    fill(byId("totals"), tenant !== "default" && [make("bdi", tenant), " · "], totals.map(unbroken).join(" · "));
    if (tunnels > MOST_TUNNELS) fill(byId("tunnels-drawn"), `the ${MOST_TUNNELS} strongest tunnels`);
    const hint = this.source.served ? "Find a room or a memory" : "Find a room";
    Object.assign(byId("query"), { placeholder: hint, ariaLabel: hint, disabled: !wings.length });

    const written = `Written on ${at.slice(0, 10)}.`;
    if (this.source.served) {
      fill(byId("privacy"), "Read-only, on this machine only. Reload to see changes.");
    } else if (this.source.holdsText) {
      fill(byId("privacy"), make("b", "This file holds memory text."), ` Whoever gets it can read that. ${written}`);
      byId("privacy").classList.add("warning");
    } else {
      fill(byId("privacy"), `This file holds no memory text, but a room's name may have a message's words. ${written}`);
    }
  }

  #makeScene({ served }) {
    if (!this.model.wings.length) {
      return notice(
        make("h2", "This palace is empty"),
        make("p", "Store a memory, or bring in chats and documents that you have:"),
        make("code", 'graphpalace add "We chose Postgres" --wing shop --room database'),
        make("code", "graphpalace import PATH"),
        make("p", served ? "Then reload this page." : "Then write this file again."),
        make("p", "If you expected memories here, check --palace and --tenant."),
      );
    }
    try {
      return new Scene(byId("graph"), this.model, (node) => this.#picked(node));
    } catch (error) {
      console.warn(error);
      return notice(
        make("h2", "The 3D view needs WebGL"),
        make(
          "p",
          "This browser has it turned off, or lacks it. You can still open wings and rooms from the list, find rooms and paths, and read the findings.",
        ),
      );
    }
  }
}

/** Show a message in place of the scene. */
function notice(...children) {
  fill(byId("notice"), children).hidden = false;
  for (const id of ["graph", "legend", "home"]) byId(id).hidden = true;
  return null;
}

const app = new App(JSON.parse(byId("data").textContent));
