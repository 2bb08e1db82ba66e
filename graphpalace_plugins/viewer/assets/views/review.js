// Review: what the palace cannot decide by itself.
"use strict";

const PROPOSALS = {
  tunnel: [
    "Link these two rooms?",
    "They seem to belong together. A link between rooms helps to find related memories.",
  ],
  merge: ["Merge these two rooms?", "They seem to be one topic. Their memories would share one room."],
  duplicate: [
    "Keep only one of these?",
    "They say nearly the same. The other would be marked as outdated, not deleted.",
  ],
  conflict: ["Which is right?", "They cannot both be true at once."],
};

function reviewView() {
  const list = (path, toElement, noun, empty) =>
    pagedList({ key: path, load: (range) => app.source.read(path, range), toElement, first: 10, noun, empty });
  const look = { label: "Look for more", tone: "button", run: lookForProposals, command: () => commandLine(["dream"]) };
  return [
    heading("Review", "What the palace would like you to decide. No memory is deleted here."),
    section("Conflicts", "Facts that disagree.", list("conflicts", conflictCard, "more conflict", "None to settle.")),
    section(
      "Proposals",
      "Ideas for tidying, from the swarm: small programs that look through the palace when you ask.",
      list("proposals", proposalCard, "more proposal", "None are waiting."),
      make("div.after", controls([look])),
    ),
  ];
}

async function lookForProposals() {
  app.say("Looking. This takes up to 20 seconds…");
  const { proposed } = await app.source.change("dream", {});
  await app.changed(`Found ${counted(proposed, "new proposal")}.`);
}

function decisionCard([title, why], sides, changes) {
  return make(
    "article.item.decision",
    make("h3", title),
    make("p.small", why),
    make("div.sides", sides),
    changes.length > 0 && controls(changes),
  );
}

function side(title, note, evidence, changes) {
  const heading = [title && make("p.claim", title), note && make("p.small", note)];
  return make("div.side", heading, evidence.map(quotation), changes.length > 0 && controls(changes));
}

function conflictCard(conflict) {
  if (conflict.id) return proposalCard(conflict);
  const { sides } = conflict;
  const shown = sides.map((kept, at) => {
    const other = sides[1 - at].fact;
    const settle = {
      label: "This is right",
      tone: "button",
      command: kept.takesOverAt
        ? () => commandLine(["facts", "end", "--at", kept.takesOverAt], ...Object.values(other.triple))
        : retraction(other).command,
      run: () =>
        askToSettle(factText(kept.fact), factText(other), Boolean(kept.takesOverAt), (wasWrong) =>
          change(
            "kg_invalidate",
            wasWrong ? retraction(other).given : { ...other.triple, ended: kept.takesOverAt },
            "Settled.",
          ),
        ),
    };
    return side(factText(kept.fact), factPeriod(kept.fact), kept.evidence, [settle]);
  });
  return decisionCard(PROPOSALS.conflict, shown, []);
}

/** `settle` is told whether the other fact was never true. It can have ended only if it began first. */
function askToSettle(kept, other, mayHaveEnded, settle) {
  const over = choice("radio", "It was true once, but no longer", { checked: mayHaveEnded });
  const wrong = choice("radio", "It was never true", { checked: !mayHaveEnded });
  ask({
    title: "Settle this conflict",
    body: [
      make("p", `“${kept}” stays.`),
      make("fieldset", make("legend", `And “${other}”?`), mayHaveEnded && over.element, wrong.element),
    ],
    confirm: "Settle",
    act: () => settle(wrong.input.checked),
  });
}

function proposalCard({ id, kind, sides }) {
  const apply = (given) => change("apply_proposal", { id, ...given }, "Applied.");
  const keeping = (keep, at) => ({
    label: { merge: "Merge into this room", duplicate: "Keep this one", conflict: "This is right" }[kind],
    tone: "button",
    command: () => commandLine(["proposals", "apply", "--keep", keep], id),
    run: () =>
      kind === "conflict"
        ? askToSettle(sides[at].label, sides[1 - at].label, true, (retract) => apply({ keep, retract }))
        : apply({ keep }),
  });
  const join = {
    label: "Link them",
    tone: "button",
    run: apply,
    command: () => commandLine(["proposals", "apply"], id),
  };
  const dismiss = {
    label: "Dismiss",
    run: () => change("dismiss_proposal", { id }, "Dismissed. It will not be proposed again."),
    command: () => commandLine(["proposals", "dismiss"], id),
  };
  const shown = ["first", "second"].map((keep, at) =>
    side(
      kind !== "duplicate" && sides[at].label,
      null,
      sides[at].evidence,
      kind === "tunnel" ? [] : [keeping(keep, at)],
    ),
  );
  return decisionCard(PROPOSALS[kind], shown, kind === "tunnel" ? [join, dismiss] : [dismiss]);
}
