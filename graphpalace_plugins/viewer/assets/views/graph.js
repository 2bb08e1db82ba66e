// The graph: the scene, and a panel for the place in the address. It is kept while other views are shown.
"use strict";

class GraphView {
  #fields = {};
  #pathStart = null;

  constructor(data) {
    this.data = data;
    this.model = new PalaceModel(data);
    const hint = "Find a wing or a room";
    this.query = set(make("input"), { id: "query", type: "search", placeholder: hint, ariaLabel: hint });
    this.prompt = make("p.prompt");
    this.found = make("div.found");
    this.details = set(make("div"), { id: "details" });
    this.stage = make("div.stage");
    this.element = make("div.graph", this.stage, make("div.panel", this.prompt, this.query, this.found, this.details));
    this.query.oninput = () => this.#find();
    this.query.addEventListener("keydown", (event) => event.key === "Enter" && this.found.querySelector("a")?.click());
    arrowsBetween(this.query, this.found, "a");
  }

  /** The scene needs to know its size, so it is made once the element is in the page. */
  show(fields) {
    if (!this.stage.hasChildNodes()) this.#makeScene();
    this.#fields = fields;
    const [room] = this.model.roomsAt([[fields.wing, fields.room]]);
    this.#pathStart = fields.path && !fields.toRoom ? room : null;
    const [panel, focus] = this.#chosen(fields, room);
    const isOverview = !panel;
    fill(
      this.details,
      !isOverview && link("a.back", address("graph"), "The whole graph"),
      panel ?? overviewPanel(this.model, this.data),
    );
    fill(this.prompt, this.#pathStart && this.#askForGoal(room));
    this.query.value = "";
    this.#find();
    this.scene?.show(focus);
  }

  get wantsTyping() {
    return Boolean(this.#pathStart);
  }

  /** The panel for a place, and what stands out in the scene. */
  #chosen({ wing, room: name, toWing, toRoom, finding, number }, room) {
    const [goal] = this.model.roomsAt([[toWing, toRoom]]);
    const found = Object.entries(findingsOf(this.data.findings)).find(([kind]) => kind === finding)?.[1][number - 1];
    const whole = this.model.wing(wing);
    if (room && goal) {
      const steps = this.model.path(room, goal);
      const stops = steps?.map((step) => step.node);
      return [pathPanel(room, goal, steps), stops ? new Focus(stops, [], { isPath: true }) : new Focus([room, goal])];
    }
    if (this.#pathStart) return [heading("Choose the other room", "Type its name, or click it in the graph."), null];
    if (room) return [roomPanel(room), new Focus([room], [room.wing, ...room.links.map((each) => farEnd(each, room))])];
    if (name)
      return [heading("No such room", "It was emptied, renamed or merged. If it is new, reload the page."), null];
    if (whole) return [wingPanel(whole), new Focus([whole], whole.rooms.values())];
    if (!found) return [null, null];
    const rooms = this.model.roomsAt(found.places);
    return [
      findingPanel(found, finding, rooms),
      rooms.length
        ? new Focus(
            rooms,
            rooms.map((each) => each.wing),
          )
        : null,
    ];
  }

  #askForGoal(start) {
    return [
      make("span", "Path from ", make("b", make("bdi", start.name)), " to…"),
      link("a", address("graph", placeOf(start)), "Cancel"),
    ];
  }

  #addressOf(node) {
    const isGoal = this.#pathStart && !node.isWing;
    return address("graph", isGoal ? { ...this.#fields, toWing: node.wing.name, toRoom: node.name } : placeOf(node));
  }

  #find() {
    const query = this.query.value.trim();
    const nodes = query ? this.model.find(query).filter((node) => !(this.#pathStart && node.isWing)) : [];
    const matches = rows("Wings and rooms", nodes, (node) => nodeRow(node, { href: this.#addressOf(node) }), {
      first: 12,
    });
    const elsewhere =
      app.holdsText && !this.#pathStart && link("a.button", address("search", { query }), "Search the memories");
    fill(this.found, query && [matches ?? make("p.small", "No wing or room has that name."), elsewhere]);
    this.element.classList.toggle("finding", Boolean(query));
  }

  #picked(node) {
    if (node) location.hash = this.#addressOf(node);
  }

  #makeScene() {
    const notice = (title, ...text) => fill(this.stage, make("div.instead", make("h2", title), text));
    if (!this.model.wings.length) return notice("This palace is empty", firstSteps());
    const [canvas, labels] = [set(make("div"), { id: "graph" }), set(make("div.labels"), { ariaHidden: true })];
    fill(this.stage, canvas, labels, this.#legend());
    try {
      this.scene = new Scene(canvas, labels, this.model, (node) => this.#picked(node));
    } catch (error) {
      console.warn(error);
      notice(
        "The 3D view needs WebGL",
        make("p", "This browser has it turned off, or lacks it. The lists still work."),
      );
    }
  }

  #legend() {
    const { rooms, links, marksIsolated } = this.model;
    const tunnels = links.filter(({ kind }) => kind === "tunnel").length;
    const key = (kind, text) => make("li", make(`i.${kind}`), text);
    return make(
      "ul.legend",
      key("room", "room: a topic"),
      tunnels > 0 &&
        key(
          "tunnel",
          tunnels > MOST_TUNNELS ? `the ${MOST_TUNNELS} strongest tunnels` : "tunnel: a link between wings",
        ),
      rooms.some(({ heat }) => heat) && key("heat", "trail: proved useful"),
      marksIsolated && key("isolated", "no tunnels"),
    );
  }
}
