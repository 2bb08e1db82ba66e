// GraphPalace for pi. It passes pi's events to `graphpalace hook`, which does the work.

import { execFile } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

type Setup = { start: string[]; hook: string[]; seconds: number; tools: boolean };

// `graphpalace setup pi` puts its own value on this line.
const SETUP: Setup = { start: ["graphpalace"], hook: [], seconds: 15, tools: true };
const [PROGRAM, ...OPTIONS] = SETUP.start;
const NAME = "graphpalace";
const ACTIONS = ["status", "search", "on", "off"];

export default function (pi: ExtensionAPI) {
  // With both setup's copy and a package, the one that loads first does it all.
  if (pi.getMcpServers().some((server) => server.name === NAME)) return;

  let source: string | undefined; // why the session starts, until the hook has been told
  let reply = "";

  if (SETUP.tools) {
    const args = [...OPTIONS, "serve", "--tools", "core+facts"];
    pi.registerMcpServer(NAME, { command: PROGRAM, args, exposure: "direct" });
  }

  pi.on("session_start", (_event, ctx) => {
    source = ctx.sessionManager.getBranch().some(isReply) ? "resume" : "startup";
  });

  // The start waits for a prompt, so that /memory off can come first.
  pi.on("before_agent_start", async (event, ctx) => {
    if (event.messageType === "custom" || !isOn(ctx)) return;
    const opening = source ? await send(ctx, "SessionStart", { source }) : "";
    source = undefined;
    const recalled = await send(ctx, "UserPromptSubmit", { prompt: event.prompt });
    const content = [opening, recalled].filter(Boolean).join("\n\n");
    // pi saves this message, so every later request repeats it.
    if (content) return { message: { customType: NAME, content, display: false } };
  });

  pi.on("agent_end", (event) => {
    const last = event.messages.findLast((message) => message.role === "assistant");
    const parts = last?.stopReason === "stop" ? last.content : [];
    reply = parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
  });

  pi.on("agent_settled", async (_event, ctx) => {
    if (isOn(ctx)) await send(ctx, "Stop", { last_assistant_message: reply });
  });

  // Also while off, or the palace would go on withholding what is no longer in view.
  pi.on("session_compact", async (_event, ctx) => {
    source = "compact";
    await send(ctx, "PostCompact");
  });

  pi.on("session_shutdown", async (_event, ctx) => {
    if (isOn(ctx) && ctx.sessionManager.getEntries().some(isReply)) await send(ctx, "SessionEnd");
  });

  pi.on("tool_call", (event, ctx) => {
    if (event.toolName.startsWith(`mcp__${NAME}__`) && !isOn(ctx)) {
      return { block: true, reason: "The user has turned memory off for this session." };
    }
  });

  pi.registerCommand("memory", {
    description: "Long-term memory: status, search WORDS, on or off",
    getArgumentCompletions: (start) =>
      ACTIONS.filter((action) => action.startsWith(start)).map((value) => ({ value, label: value })),
    handler: async (line, ctx) => {
      const [action, ...words] = line.trim().split(/\s+/);
      const state = () => `Memory is ${isOn(ctx) ? "on" : "off"} in this session.`;
      try {
        if (action === "on" || action === "off") {
          pi.appendEntry(NAME, { enabled: action === "on" });
          tell(ctx, state());
        } else if (action === "status" || action === "") {
          tell(ctx, `${state()}\n${await run(ctx, ["status"])}`);
        } else if (action === "search" && words.length) {
          tell(ctx, await run(ctx, ["search", "--limit", "5", "--", words.join(" ")]));
        } else {
          tell(ctx, "Use /memory status, /memory search WORDS, /memory on or /memory off.", "warning");
        }
      } catch (error) {
        warn(ctx, error);
      }
    },
  });
}

function isReply(entry: { type: string; message?: { role: string } }): boolean {
  return entry.type === "message" && entry.message?.role === "assistant";
}

/** The last switch counts, on whichever branch, so that going back in the tree does not turn memory on. */
function isOn(ctx: ExtensionContext): boolean {
  const last = ctx.sessionManager.getEntries().findLast((entry) => entry.type === "custom" && entry.customType === NAME);
  return (last as { data?: { enabled?: boolean } } | undefined)?.data?.enabled !== false;
}

/** Gives what the model is to see. A failure is only a warning, so that the chat goes on. */
async function send(ctx: ExtensionContext, name: string, fields: object = {}): Promise<string> {
  try {
    const event = {
      hook_event_name: name,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      ...fields,
    };
    const printed = await run(ctx, ["hook", "--agent", "pi", ...SETUP.hook], JSON.stringify(event));
    const answer = JSON.parse(printed || "{}");
    if (answer.systemMessage) tell(ctx, answer.systemMessage, "warning");
    return answer.hookSpecificOutput?.additionalContext ?? "";
  } catch (error) {
    warn(ctx, error);
    return "";
  }
}

/** No shell reads the words. */
function run(ctx: ExtensionContext, words: string[], input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { cwd: ctx.cwd, timeout: SETUP.seconds * 1000, windowsHide: true };
    const child = execFile(PROGRAM, [...OPTIONS, ...words], options, (error, printed, complaint) => {
      if (!error) resolve(printed.trimEnd());
      else if (error.code === "ENOENT") reject(`${PROGRAM} was not found. Run: graphpalace setup pi`);
      else reject(error.killed ? `No answer in ${SETUP.seconds} s.` : complaint.trim() || error.message);
    });
    child.stdin?.on("error", () => {}).end(input); // a program that has left without reading is reported above
  });
}

function warn(ctx: ExtensionContext, error: unknown): void {
  tell(ctx, `GraphPalace: ${error}`, "warning");
}

function tell(ctx: ExtensionContext, text: string, level: "info" | "warning" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}
