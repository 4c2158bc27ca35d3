// Drives `moonflow mcp` with the official TypeScript client. The argument is the program's path.

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: { form: {} } } });
const answers = [true, "blue", "a name"];
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { answer: answers.shift() ?? "" } }));
const env = process.env as Record<string, string>;
await client.connect(new StdioClientTransport({ command: process.argv[2] ?? "", args: ["mcp"], env }));

async function call(parameters: Record<string, unknown>, options?: RequestOptions): Promise<string> {
  const request = { name: "dynamic_workflow", arguments: parameters };
  const { content, isError } = CallToolResultSchema.parse(await client.callTool(request, undefined, options));
  const text = content[0]?.type === "text" ? content[0].text : "";
  if (isError) throw new Error(text);
  return text;
}

const [tool] = (await client.listTools()).tools;
const action = tool?.inputSchema.properties?.action as { enum: string[] };
assert.equal(action.enum.length, 22);

await assert.rejects(call({ action: "write", name: "asks", code: "return agnet('x');" }), /asks\.js:1:8/);
const asks = `const sure = await ask("Sure?", { default: false });
  const colour = await ask("Which?", { choices: ["red", "blue"], default: "red" });
  return await agent([sure, colour, await ask("Name?", { placeholder: "any" })].join());`;
await call({ action: "write", name: "asks", code: asks });
assert.match(await call({ action: "run", name: "asks" }), /echo: true,blue,a name/);

await call({ action: "write", name: "slow", code: "return await agent('[[hang]]');" });
const stop = new AbortController();
const onprogress = ({ message }: { message?: string | undefined }): void => {
  if (message?.includes("1/4 at work")) stop.abort("seen at work");
};
await assert.rejects(call({ action: "run", name: "slow" }, { signal: stop.signal, onprogress }), /seen at work/);
assert.match(await call({ action: "view", name: "slow", watch: true }), /slow: cancelled/);

await client.close();
