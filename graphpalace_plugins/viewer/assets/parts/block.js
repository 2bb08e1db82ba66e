// A block of memory, as it goes to the model.
"use strict";

const SECTIONS = {
  plugin: "From a plugin",
  identity: "Who you are",
  instruction: "Your instruction",
  profile: "Your profile",
  decision: "A decision",
  pinned: "Pinned",
  fact: "A fact",
  recent: "Recent",
  recall: "Recalled",
  rooms: "Topics",
};

function blockItems(block, first) {
  const { items } = block;
  if (!items.length) return make("p.small", "Nothing new.");
  const rest = items.slice(first);
  return [
    items.slice(0, first).map(blockItem),
    rest.length > 0 && folded(`${rest.length} more`, () => rest.map(blockItem)),
    folded("The exact text", () => exactText(block)),
  ];
}

function blockItem({ section, line, speaker, at, memory }) {
  const label = section === "recall" && speaker ? `${speakerName(speaker)} said` : SECTIONS[section];
  const children = [make("span.byline", make("b", label), at && when(at, DAY)), make("span.text", line)];
  return memory ? link("a.given-item", addressOf(memory), children) : make("div.given-item", children);
}

function exactText({ text, tokens }) {
  const exact = set(make("pre", text), { tabIndex: 0, role: "group", ariaLabel: "The exact text" });
  return [exact, make("p.small", `About ${counted(tokens, "token")}, the pieces of words that a model reads.`)];
}
