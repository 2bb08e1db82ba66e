// One memory as a card, and what can be done to it.
"use strict";

const KINDS_OF_MEMORY = { note: "Note", document: "Document", item: "Item" };
const MATCHES = { weak: "Weak match", meaning: "Similar in meaning" };
const LEAD_IN_CHARACTERS = 160;

/** With `href`, its text is a link. */
function memoryCard(memory, { href, isMarked = false } = {}) {
  const text = make("p.text", textOf(memory, href));
  const card = make("article.item.memory", byline(memory), href ? link("a.open", href, text) : text);
  if (memory.cut && !href) card.append(theRest(memory, text));
  card.append(...controls(changesTo(memory), () => detailsOf(memory)));
  if (isMarked) set(card, { ariaCurrent: true }).classList.add("marked");
  return card;
}

function linkedCard(memory, query) {
  return memoryCard(memory, { href: addressOf(memory, query) });
}

/** A memory as evidence, with no buttons. */
function quotation(memory) {
  return link("a.quotation", addressOf(memory), byline(memory), make("p.text", memory.text));
}

function byline({ speaker, kind, at, place, pinned, outdated, withheld, match }) {
  return make(
    "p.byline",
    make("b", make("bdi", speaker ? speakerName(speaker) : KINDS_OF_MEMORY[kind])),
    when(at),
    make("span.place", make("bdi", place[0]), " › ", make("bdi", place[1])),
    pinned && tag("Pinned", "good"),
    outdated && tag("Outdated"),
    withheld && tag("Withheld", "wary"),
    MATCHES[match] && tag(MATCHES[match], match === "weak" ? "wary" : "plain"),
  );
}

/** Every second part is a matching word. A link shows only a few lines, so it starts near the first of them. */
function textOf({ text, parts = [text], cut }, isLink) {
  const [before, ...rest] = parts;
  const isFar = isLink && rest.length && (before.length > LEAD_IN_CHARACTERS || before.includes("\n"));
  const leadIn = isFar
    ? `… ${before
        .slice(-LEAD_IN_CHARACTERS / 2)
        .replace(/^\S*\s/, "")
        .replace(/\s+/g, " ")}`
    : before;
  return [leadIn, rest.map((part, at) => (at % 2 ? part : make("mark", part))), cut && " …"];
}

function theRest({ id }, text) {
  if (!app.data.served) return copyable("The whole text", commandLine(["show"], id));
  async function showAll() {
    fill(text, textOf(await app.source.read("memory", { id })));
    focusOn(text);
    more.remove();
  }
  const more = button("quiet.rest", () => attempt(showAll), "Read it all");
  return more;
}

function detailsOf({ id, at, place: [wing, room] }) {
  const inGraph = link("a", address("graph", { wing, room }), make("bdi", room));
  return [
    copyable("Its id", id),
    make("p.small", when(at, IN_FULL)),
    make("p.small", "Filed in the room (topic) ", inGraph, ", in the wing (project or area) ", make("bdi", wing), "."),
  ];
}

function changesTo(memory) {
  const { id, pinned, place } = memory;
  const forget = { label: "Forget", run: () => askToForget(memory), command: () => commandLine(["forget"], id) };
  if (memory.withheld) return [forget]; // the tools change nothing else of it
  const outcome = pinned ? "Unpinned." : "Pinned. It will open every chat.";
  return [
    {
      label: pinned ? "Unpin" : "Pin",
      run: () => change("update_drawer", { drawer_id: id, pinned: !pinned }, outcome),
      command: () => commandLine(pinned ? ["pin", "--off"] : ["pin"], id),
    },
    { label: "Edit", run: () => askToEdit(memory), command: () => commandLine(["edit", "--editor"], id) },
    {
      label: "Move",
      run: () => askToMove(memory),
      command: () => commandLine(["move", "--wing", place[0], "--room", place[1]], id),
    },
    forget,
  ];
}

async function askToEdit({ id }) {
  const { text } = await app.source.read("memory", { id });
  const { facts } = await app.source.read("dependents", { id });
  const staying = facts.map((fact) => `“${factText(fact)}”`).join(", ");
  const box = set(make("textarea"), { value: text, required: true, rows: 8 });
  const before = box.value;
  ask({
    title: "Edit this memory",
    body: [
      field("Text", box),
      make("p.small", "The old text is replaced. Anything like a password is taken out."),
      staying && make("p.notice", `These facts came from it, and stay until you mark them as wrong: ${staying}.`),
    ],
    confirm: "Save",
    async act() {
      if (!box.value.trim()) throw new Error("A memory cannot be blank. To remove it, choose Forget.");
      if (box.value === before) return app.changed("Nothing was changed.");
      const content = text.includes("\r\n") ? box.value.replaceAll("\n", "\r\n") : box.value;
      await change("update_drawer", { drawer_id: id, content }, "Saved.");
    },
  });
}

function askToMove({ id, place }) {
  const [wing, room] = place.map((value) => set(make("input"), { value, required: true, pattern: ".*\\S.*" }));
  const known = set(
    make(
      "datalist",
      app.data.wings.map(({ name }) => new Option(name)),
    ),
    { id: "known-wings" },
  );
  wing.setAttribute("list", known.id);
  ask({
    title: "Move this memory",
    body: [
      field("Wing: a project, person or area of life", wing),
      field("Room: a topic within it", room),
      known,
      make("p.small", "A new name makes a new wing or room."),
    ],
    confirm: "Move",
    act() {
      // A name that is sent counts as chosen, and one that was inferred may hold private words.
      const chosen = room.value === place[1] ? {} : { room: room.value };
      return change("update_drawer", { drawer_id: id, wing: wing.value, ...chosen }, "Moved.");
    },
  });
}

async function askToForget(memory) {
  const { profile, facts, reply } = await app.source.read("dependents", { id: memory.id });
  const withReply = reply && choice("checkbox", "Forget the reply too. It may repeat what was said.");
  const going = [
    ...profile.map((text) => `The profile entry “${text}”`),
    ...facts.map((fact) => `The fact “${factText(fact)}”`),
    "Anything inferred from it, and its copies in the record of what the model was given",
  ];
  ask({
    title: "Forget this memory?",
    body: [
      make("blockquote.text", memory.text),
      make("p", "This cannot be undone. These go with it, unless they were also said elsewhere:"),
      make(
        "ul",
        going.map((text) => make("li", text)),
      ),
      reply && [withReply.element, make("blockquote.text", reply.text)],
      folded("Wipe it from the disk too", () => copyable("Afterwards, run", commandLine(["forget", "--purge"]))),
    ],
    confirm: "Forget",
    isDanger: true,
    async act() {
      if (withReply?.input.checked) await app.source.change("delete_drawer", { drawer_id: reply.id });
      if (withReply) withReply.input.checked = false; // in case the next step fails, and is tried again
      await change("delete_drawer", { drawer_id: memory.id }, "Forgotten.");
    },
  });
}
