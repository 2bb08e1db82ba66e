// Numbers, times and the palace's own words, as a person reads them.
"use strict";

const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const UTC_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const MINUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const IN_FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });

const MEANINGS = {
  palace: "Everything that is remembered, in one file or database.",
  wing: "A project, person or area of life.",
  room: "A topic within a wing.",
  drawer: "One memory, kept word for word.",
  tunnel: "A link between rooms in two wings.",
  hall: "A link between rooms in one wing.",
  trail: "A mark that a memory leaves on its room when it proves useful. It fades.",
};

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : `${noun.replace(/y$/, "ie")}s`}`;
}

/** In the reader's time zone. */
function when(moment, format = MINUTE) {
  return set(make("time", format.format(new Date(moment))), { dateTime: moment });
}

/** A fact's date is often a bare day, which is stored as its midnight in UTC. */
function factDay(moment) {
  return (moment.endsWith("T00:00:00+00:00") ? UTC_DAY : DAY).format(new Date(moment));
}

function factText({ triple: { subject, predicate, object } }) {
  return `${subject} ${predicate.replaceAll("_", " ")} ${object}`;
}

function factPeriod({ from, until }) {
  return [from && `from ${factDay(from)}`, until && `until ${factDay(until)}`].filter(Boolean).join(" ");
}

function speakerName(speaker) {
  return new Map(Object.entries({ user: "You", assistant: "Assistant", tool: "Tool" })).get(speaker) ?? speaker;
}

function meanings(...words) {
  return make(
    "dl.meanings",
    words.map((word) => make("div", make("dt", word), make("dd", MEANINGS[word]))),
  );
}

/** Without case or accents. */
function simplified(text) {
  return text
    .normalize("NFKD")
    .replace(/\p{Diacritic}/gu, "")
    .toLowerCase();
}
