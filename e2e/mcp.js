// Drives the demo's agent and knowledge base with the official MCP SDK, and fails on the first surprise.
// Usage: node mcp.js URL KEY
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, key] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" });
client.onerror = (error) => assert.fail(error);
await client.connect(
  new StreamableHTTPClientTransport(new URL("/mcp?channel=dev&user=ada", url), {
    requestInit: { headers: { Authorization: `Bearer ${key}` } },
  }),
);

const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name).sort(), ["agent__continue_run", "continue_run", "knowledge_search", "numbers", "support"]);
assert.deepEqual(tools.find((tool) => tool.name === "support").inputSchema.required, ["message"]);

assert.ok(tools.find((tool) => tool.name === "numbers").inputSchema.$defs.n, "a $ref is read from the root");
assert.equal((await client.callTool({ name: "numbers", arguments: { input: [1] } })).content[0].text, "[1]");
assert.equal((await client.callTool({ name: "agent__continue_run", arguments: { anything: 1 } })).content[0].text, '{"anything":1}');

const answer = await client.callTool({ name: "support", arguments: { message: "Where is my order A1001?" } });
assert.match(answer.content[0].text, /KP-73158/);

const found = await client.callTool({ name: "knowledge_search", arguments: { query: "warranty", top_k: 1 } });
assert.equal(found.structuredContent.passages[0].document, "warranty.md");

const refused = await client.callTool({ name: "support", arguments: {} });
assert.equal(refused.isError, true);
assert.match(refused.content[0].text, /message/);

client.onerror = undefined;
await client.close();
console.log(answer.structuredContent.runID);
