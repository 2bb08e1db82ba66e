// About you: what lasts from one chat to the next.
"use strict";

const PROFILE_KINDS = {
  constraint: "Needs and limits",
  self: "Yourself",
  home: "Home",
  work: "Work",
  people: "People",
  preference: "Likes and dislikes",
};
const INSTRUCTION_KINDS = { instruction: "In every chat", project: "In one project" };
const FEW_MEMORIES = 10;

function aboutView() {
  const profile = app.source.read("profile");
  const reading = "Reading your messages. The first time, a large palace takes a while…";
  const main = [
    app.data.memories < FEW_MEMORIES && welcome(),
    section("Profile", "Lasting things that you have said, in your own words.", awaited(profile, profileOf, reading)),
    section(
      "Standing instructions",
      "What you have asked the assistant always to do.",
      awaited(profile, instructionsOf),
    ),
    section("Pinned", "Memories that open every chat.", pinnedList()),
    section("Facts", "Short statements that hold for a time.", factList()),
    section("Diaries", "Agents' notes to themselves. Search does not read them.", diaries()),
    section(
      "Withheld",
      "You asked in a chat to have these forgotten. They are stored, but no model gets them.",
      withheldList(),
    ),
  ];
  const opening = awaited(
    profile.catch(() => {}).then(() => app.source.read("preview")),
    (block) => (block.items.length ? exactText(block) : make("p.small", "Nothing yet.")),
  );
  return [
    heading("About you", "What your assistant knows before you say a word."),
    make(
      "div.columns",
      make("div", main),
      make(
        "div.beside",
        section("How a chat opens", "The model gets this, and more for your question or project.", opening),
      ),
    ),
  ];
}

function welcome() {
  const { memories, wings } = app.data;
  const sofar = `Your palace has ${counted(memories, "memory")} in ${counted(wings.length, "wing")}. It grows as you chat. `;
  const text = memories
    ? make("p", sofar, link("a", address("search"), "See what is there"))
    : [make("p", "Your palace is empty. It grows as you chat, or you can bring in what you have."), firstSteps()];
  return make("div.welcome", section("Welcome", null, text, meanings("palace", "wing", "room")));
}

function firstSteps() {
  return [
    copyable("Store a note", commandLine(["add"], "We chose Postgres")),
    copyable("Import chats", commandLine(["import"], "PATH")),
    make("p.small", "If you expected memories here, check --palace and --tenant."),
  ];
}

function group(title, content) {
  return make("div.group", make("h3", title), content);
}

function profileOf({ identity, entries }) {
  return [
    identity && group("Who you are", make("p.entry.text", identity)),
    entryGroups(entries, PROFILE_KINDS, !identity && "Nothing yet. Say something like “I live in Oslo” in a chat."),
  ];
}

function instructionsOf({ entries }) {
  return entryGroups(entries, INSTRUCTION_KINDS, "None yet. Say something like “Always answer briefly” in a chat.");
}

function entryGroups(entries, kinds, empty) {
  const its = entries.filter(({ kind, status }) => kind in kinds && status !== "withheld");
  const byKind = Map.groupBy(its, ({ kind, status }) => (status === "current" ? kind : "former"));
  const list = (key, kind) =>
    pagedList({ key, load: pagesOf(byKind.get(kind)), toElement: entryRow, first: 5, noun: "more entry" });
  const groups = Object.entries(kinds).filter(([kind]) => byKind.has(kind));
  const former = byKind.get("former");
  return [
    groups.map(([kind, title]) => group(title, list(kind, kind))),
    !groups.length && empty && make("p.empty", empty),
    former && folded(`${former.length} removed or outdated`, () => list(`former ${Object.keys(kinds)}`, "former")),
  ];
}

function entryRow({ id, text, kind, status, source, wing, at }) {
  const [label, verb, tool, done] =
    status === "current"
      ? ["Remove", "remove", "remove_from_profile", "Removed from your profile. The memory itself stays."]
      : ["Restore", "restore", "restore_to_profile", "It is back in your profile."];
  return make(
    "article.item.entry",
    link("a.open", address("memory", { id: source }), make("p.text", text)),
    make("p.byline", when(at, DAY), kind === "project" && make("bdi", wing), status !== "current" && tag(status)),
    controls([{ label, run: () => change(tool, { id }, done), command: () => commandLine(["profile", verb], id) }]),
  );
}

function pinnedList() {
  return pagedList({
    key: "pinned",
    load: (range) => app.source.read("recent", { pinned: 1, ...range }),
    toElement: (memory) => linkedCard(memory),
    first: 5,
    noun: "more memory",
    empty: "Nothing is pinned.",
  });
}

function factList() {
  const load = (range) => app.source.read("facts", range);
  return pagedList({ key: "facts", load, toElement: factRow, first: 10, noun: "more fact", empty: "No facts yet." });
}

function factRow(fact) {
  const text = make("p.text", factText(fact));
  const period = factPeriod(fact);
  const notes = [period && make("span", period), fact.over && tag("Over"), fact.type !== "fact" && tag(fact.type)];
  const retract = {
    label: "Mark as wrong",
    command: retraction(fact).command,
    run: () =>
      ask({
        title: "Was this never true?",
        body: [
          make("p", `“${factText(fact)}” will be marked as wrong, and no model will be told it as a fact.`),
          period && make("p.small", `This is only about one period: ${period}.`),
        ],
        confirm: "Mark as wrong",
        isDanger: true,
        act: () => change("kg_invalidate", retraction(fact).given, "Marked as wrong."),
      }),
  };
  return make(
    "article.item.entry",
    fact.source ? link("a.open", address("memory", { id: fact.source }), text) : text,
    make("p.byline", notes, fact.withheld && tag("Withheld", "wary")),
    controls([retract]),
  );
}

function diaries() {
  const diary = (agent) =>
    pagedList({
      key: `diary ${agent}`,
      load: (range) => app.source.read("diary", { agent, ...range }),
      toElement: ({ text, at }) => make("article.item.entry", make("p.text", text), make("p.byline", when(at))),
      first: 3,
      noun: "older entry",
    });
  return awaited(app.source.read("diaries"), (agents) =>
    agents.length ? agents.map((agent) => group(agent, diary(agent))) : make("p.empty", "No agent keeps one."),
  );
}

function withheldList() {
  const load = (range) => app.source.read("withheld", range);
  const empty = "Nothing is withheld.";
  return pagedList({ key: "withheld", load, toElement: requestRow, first: 5, noun: "more request", empty });
}

function requestRow({ id, message, memories }) {
  const undo = {
    label: "Remember again",
    run: () => change("undo_withheld", { id }, "The model can be given these again."),
    command: () => commandLine(["withheld", "undo"], id),
  };
  return make(
    "article.item.entry",
    make("p.text", message ? `“${message.text}”` : "A request that is no longer stored"),
    make("p.byline", message && when(message.at, DAY)),
    controls([undo]),
    folded(`It withholds ${counted(memories.length, "memory")}`, () => memories.map(quotation)),
  );
}
