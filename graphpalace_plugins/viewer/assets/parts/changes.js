// Changing the palace. A change is {label, run, command}: a button with --edit, and otherwise a command to copy.
"use strict";

/** The buttons for some changes, and a fold with `details` and, on a read-only page, their commands. */
function controls(changes, details) {
  const { editable } = app.data;
  const buttons = editable && changes.map(({ label, run, tone = "quiet" }) => button(tone, () => attempt(run), label));
  if (editable && !details) return make("div.controls", buttons);
  const panel = set(make("div.details"), { hidden: true });
  const toggle = button("quiet", () => {
    if (panel.hidden) fill(panel, details?.(), !editable && commandsOf(changes));
    toggle.ariaExpanded = panel.hidden;
    panel.hidden = !panel.hidden;
  });
  set(toggle, { ariaExpanded: false, textContent: details ? "Details" : "How to change" });
  return [make("div.controls", buttons, toggle), panel];
}

function commandsOf(changes) {
  return [
    make("p.small", "This page is read-only. Run one of these in a terminal, or start the viewer with --edit."),
    changes.map(({ label, command }) => copyable(label, command())),
  ];
}

/** A command line for this palace and tenant. `values` are stored names, which may look like options. */
function commandLine(words, ...values) {
  const { palace, tenant } = app.data;
  const target = palace ? ["--palace", palace, "--tenant", tenant] : [];
  const divider = values.some((value) => value.startsWith("-")) ? ["--"] : [];
  return ["graphpalace", ...target, ...words, ...divider, ...values].map(quoted).join(" ");
}

/** For a POSIX shell. A control code is spelt out, since a terminal would obey it as it was pasted. */
function quoted(word) {
  if (/^[\w/.:@+,-]+$/.test(word)) return word;
  const spelt = (code) => `'$'${[...new TextEncoder().encode(code)].map((byte) => `\\${byte.toString(8)}`).join("")}''`;
  return `'${word.replaceAll("'", "'\\''").replace(/\p{Cc}/gu, spelt)}'`;
}

async function attempt(run) {
  try {
    await run();
  } catch (error) {
    app.say(error.message);
  }
}

/** Run one of the agents' tools, and show the palace as it then is. */
async function change(tool, toolArguments, done) {
  await app.source.change(tool, toolArguments);
  await app.changed(done);
}

/** Ask before a change. If `act` fails, the dialog stays open with what was typed, and says why. */
function ask({ title, body, confirm, isDanger = false, act }) {
  const failure = make("div");
  const cancel = set(
    button("button", () => dialog.close(), "Cancel"),
    { autofocus: isDanger },
  );
  const submit = make(isDanger ? "button.button.danger" : "button.button.primary", confirm);
  const form = make("form", make("h2", title), body, failure, make("footer", cancel, submit));
  const dialog = set(make("dialog", form), { ariaLabel: title, onclose: () => dialog.remove() });
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    await act().catch((error) => fill(failure, problem(error)));
    submit.disabled = false;
  };
  document.body.append(dialog);
  dialog.showModal();
}

function choice(type, label, properties) {
  const input = set(make("input"), { type, name: "choice", ...properties });
  return { input, element: make("label.choice", input, make("span", label)) };
}

/** Retracts one period of a fact, since the same may be true of another. */
function retraction({ triple, heldAt }) {
  return {
    given: { ...triple, was_wrong: true, wrong_at: heldAt },
    command: () => commandLine(["facts", "retract", ...(heldAt ? ["--as-of", heldAt] : [])], ...Object.values(triple)),
  };
}
