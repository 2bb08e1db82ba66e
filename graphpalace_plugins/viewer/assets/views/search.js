// Search, and with no words the recent memories.
"use strict";

const HITS = 30;
const HOW_FILED = "Each is filed in a wing (a project or area) › a room (a topic).";
const TYPING_PAUSE_MILLISECONDS = 300;

function searchView(fields) {
  const hint = app.data.served ? "Search, or ask a question" : "Search this file";
  const query = set(make("input"), { id: "query", type: "search", name: "query", placeholder: hint, ariaLabel: hint });
  const wings = app.data.wings.map(({ name }) => name);
  const filters = make(
    "div.filters",
    field("From", set(make("input"), { type: "date", name: "from", max: "9998-12-31" })),
    field("To", set(make("input"), { type: "date", name: "to", max: "9998-12-31" })),
    field("Speaker", options("speaker", "Anyone", [...app.data.speakers, fields.speaker], speakerName)),
    field("Wing (project or area)", options("wing", "Any", [...wings, fields.wing])),
  );
  const isFiltered = Boolean(fields.from || fields.to || fields.speaker || fields.wing);
  const fold = set(make("details", make("summary", "Filters"), filters), { open: isFiltered || !isNarrow() });
  const form = set(make("form", query, fold), { role: "search", autocomplete: "off" });
  for (const control of form.elements) control.value = fields[control.name] ?? "";
  const results = make("div", searchResults(fields));

  let timer;
  function update() {
    clearTimeout(timer);
    const typed = Object.fromEntries(new FormData(form));
    if (!form.isConnected || location.hash === address("search", typed)) return;
    history.replaceState(null, "", address("search", typed));
    fill(results, searchResults(typed));
  }
  form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(update, TYPING_PAUSE_MILLISECONDS);
  };
  query.addEventListener("keydown", (event) => ["Enter", "ArrowDown"].includes(event.key) && update());
  form.onsubmit = (event) => event.preventDefault();
  arrowsBetween(query, results, "a.open");
  return [heading("Search"), form, leftOutNotice(), results];
}

function options(name, any, values, toLabel = String) {
  const known = [...new Set(values)].filter(Boolean).map((value) => new Option(toLabel(value), value));
  return set(make("select", new Option(any, ""), known), { name });
}

function searchResults({ query = "", from, to, speaker, wing }) {
  if (from && to && from > to) return make("p.empty", "“From” is later than “To”. Swap the two dates.");
  const filters = { speaker, wing, since: localMidnight(from, 0), until: localMidnight(to, 1) };
  if (!query.trim()) return section("Recent memories", HOW_FILED, recentList(filters));
  const hits = app.source.read("search", { query, limit: HITS, timezone: TIME_ZONE, ...filters });
  const found = section(
    "Best matches",
    HOW_FILED,
    awaited(hits, (hits) => hitList(hits, query), "Searching…"),
  );
  return make("div.columns", found, app.data.served && previewFor(query));
}

/** The start of a day where the reader is, or of one after it. */
function localMidnight(day, daysLater) {
  const moment = new Date(`${day}T00:00`);
  moment.setDate(moment.getDate() + daysLater);
  return moment.toJSON();
}

function recentList(filters) {
  return pagedList({
    key: "recent",
    load: (range) => app.source.read("recent", { ...filters, ...range }),
    toElement: (memory) => linkedCard(memory),
    noun: "older memory",
    empty: "There are none.",
  });
}

/** Where there are good matches, the weak ones are folded away. */
function hitList(hits, query) {
  const cards = (some) =>
    make(
      "div.list",
      some.map((hit) => linkedCard(hit, query)),
    );
  const [weak, good] = [hits.filter(({ match }) => match === "weak"), hits.filter(({ match }) => match !== "weak")];
  if (!hits.length) return make("p.empty", "No memory matches.");
  if (!good.length) return [make("p.notice", "Nothing matches well. These are only the nearest."), cards(weak)];
  return [
    cards(good),
    weak.length > 0 && folded(weak.length > 1 ? `${weak.length} weak matches` : "1 weak match", () => cards(weak)),
  ];
}

/** Beside the hits, or where there is no room for that, folded above them. */
function previewFor(question) {
  const title = "What the model would be given";
  const content = () => [
    make("p.lead", "If a new chat began with these words. The filters do not apply, and nothing is stored."),
    awaited(app.source.read("preview", { question }), (block) => [
      !block.items.some(({ section }) => section === "recall") && make("p.notice", "No memory is recalled for this."),
      blockItems(block, 6),
    ]),
  ];
  return isNarrow()
    ? make("div.beside.first", folded(title, content))
    : make("div.beside", section(title, null, content()));
}
