// Build elements. Every string becomes a text node, so stored text is never parsed as HTML.
"use strict";

const byId = (id) => document.getElementById(id);

/** An element from "tag.class.class" and its children. Those that are false, null or empty are left out. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const isNarrow = () => matchMedia("(max-width: 1080px)").matches;
const set = Object.assign;

function button(classes, onclick, ...children) {
  return set(make(`button.${classes}`, ...children), { onclick, type: "button" });
}

function link(selector, href, ...children) {
  return set(make(selector, ...children), { href });
}

function field(label, control) {
  return make("label.field", make("span", label), control);
}

/** Its children are made when it is first opened. */
function folded(summary, toChildren) {
  const element = make("details", make("summary", summary));
  element.addEventListener("toggle", () => element.append(make("div", toChildren())), { once: true });
  return element;
}

function heading(title, lead) {
  return make("header.heading", make("h1", title), lead && make("p.lead", lead));
}

function section(title, lead, ...children) {
  const element = make("section", make("h2", title), lead && make("p.lead", lead), children);
  return set(element, { ariaLabel: title });
}

function tag(text, tone = "plain") {
  return make(`span.tag.${tone}`, text);
}

/** Text that can be selected, with a button that copies it. */
function copyable(label, text) {
  const code = make("code", text);
  async function copy() {
    getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(text).then(
      () => app.say("Copied."),
      () => app.say("It is selected. Copy it as you would any text."),
    );
  }
  const copier = set(button("quiet", copy, "Copy"), { ariaLabel: `Copy: ${label}` });
  return make("div.copyable", make("span.small", label), code, copier);
}

/** For what is not a control, too. */
function focusOn(element, options) {
  if (element && element.tabIndex < 0) element.tabIndex = -1;
  element?.focus(options);
}

/** Down and Up lead from a search box through the links that it has found. */
function arrowsBetween(input, results, selector) {
  function step(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const stops = by ? [input, ...results.querySelectorAll(selector)] : [];
    if (!stops.includes(event.target)) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + by]?.focus();
  }
  for (const element of [input, results]) element.addEventListener("keydown", step);
}
