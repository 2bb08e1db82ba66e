// Parts of a view that arrive in their own time.
"use strict";

const onTheirWay = new Set();

/** An element that fills itself when a promise is kept, or says why it was not. */
function awaited(promise, toChildren, waiting = "Loading…") {
  const element = make("div", make("p.waiting", waiting));
  const arrival = promise
    .then((value) => fill(element, toChildren(value)))
    .catch((error) => fill(element, problem(error)))
    .finally(() => onTheirWay.delete(arrival));
  onTheirWay.add(arrival);
  return element;
}

async function allArrived() {
  while (onTheirWay.size) await Promise.race(onTheirWay);
}

function problem(error) {
  if (error instanceof TypeError || error instanceof ReferenceError) reportError(error);
  return set(make("p.problem", error.message), { role: "alert" });
}
