// A palace that the viewer's server reads and changes.
"use strict";

class ServedSource {
  #token = new URLSearchParams(location.search).get("token");

  read(path, fields = {}) {
    return this.#fetch(path, fields);
  }

  change(tool, toolArguments) {
    const body = JSON.stringify({ tool, arguments: toolArguments });
    // With the page's own policy of no referrer, some browsers would not name the origin either.
    return this.#fetch("change", {}, { method: "POST", body, referrerPolicy: "origin" });
  }

  async #fetch(path, fields, options) {
    const given = Object.entries({ ...fields, token: this.#token }).filter(([, value]) => value || value === 0);
    const reply = await fetch(`/${path}?${new URLSearchParams(given)}`, options).catch(() => {
      throw new Error("The viewer does not answer. Start it again with graphpalace explore.");
    });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }
}
