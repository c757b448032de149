// The Vercel AI SDK.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [api, prompt] = process.argv.slice(2);
const model = { responses: openai("gpt-5.5"), chat: openai.chat("gpt-5.5"), messages: anthropic("claude-opus-5-5") }[api];
const define = (names, execute) =>
  tool({ inputSchema: z.object(Object.fromEntries(names.map((name) => [name, z.string()]))), execute });

const tools = {
  read_file: define(["path"], async ({ path }) => readFileSync(path, "utf8")),
  write_file: define(["path", "content"], async ({ path, content }) => writeFileSync(path, content) ?? "Written."),
  shell: define(["command"], async ({ command }) => execSync(command).toString() || "No output."),
};
const helper = { model, tools, stopWhen: stepCountIs(20) };
const subagent = define(["prompt"], async ({ prompt }) => (await generateText({ ...helper, prompt })).text);
const agent = { ...helper, system: "You look after a service.", tools: { ...tools, subagent } };

const first = await streamText({ ...agent, prompt }).response;
const messages = [{ role: "user", content: prompt }, ...first.messages, { role: "user", content: "Summarise." }];
const summary = await streamText({ ...agent, messages }).text;
console.log((await generateText({ ...agent, prompt: `${summary} Go on.` })).text);
