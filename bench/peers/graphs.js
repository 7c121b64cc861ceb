// The workloads on LangGraph, with its PostgreSQL checkpointer and synchronous durability.
// Model and tool are called through their makers' clients, which costs less than LangChain's wrappers.
import { setMaxListeners } from 'node:events';
import { createInterface } from 'node:readline';
import { Annotation, START, StateGraph } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import OpenAI from 'openai';
import pg from 'pg';

const { DATABASE_URL, MODEL_URL, TOOLS_URL, PADDING, TOOL_NAME } = process.env;

setMaxListeners(100); // each parallel branch listens for an abort

const list = () => Annotation({ reducer: (old, added) => old.concat(added), default: () => [] });
const State = Annotation.Root({ input: Annotation(), output: Annotation(), parts: list(), messages: list() });

const chain = new StateGraph(State);
for (let i = 0; i < 10; i++) {
  chain.addNode(`s${i}`, ({ input, output = input }) => ({ output: output.slice(0, input.length) + i + PADDING }));
  chain.addEdge(i === 0 ? START : `s${i - 1}`, `s${i}`);
}

const fan = new StateGraph(State);
const branches = Array.from({ length: 20 }, (_, i) => `s${String(i).padStart(2, '0')}`);
branches.forEach((name, i) => fan.addNode(name, ({ input }) => ({ parts: [input + i + PADDING] })).addEdge(START, name));
fan.addNode('join', ({ input, parts }) => ({ output: parts.find((part) => part.startsWith(`${input}19`)) }));
fan.addEdge(branches, 'join');

const model = new OpenAI({ baseURL: MODEL_URL, apiKey: 'none' });
const store = new Client({ name: 'bench', version: '1' });
await store.connect(new StreamableHTTPClientTransport(new URL(TOOLS_URL)));
const [lookup] = (await store.listTools()).tools;
const tools = [{ type: 'function', function: { name: TOOL_NAME, description: lookup.description, parameters: lookup.inputSchema } }];

async function ask({ input, messages }) {
  const answer = await model.chat.completions.create({ model: 'instant', tools, messages: [{ role: 'user', content: input }, ...messages] });
  return answer.choices[0].message;
}

const agent = new StateGraph(State)
  .addNode('ask', async (state) => ({ messages: [await ask(state)] }))
  .addNode('call', async ({ messages }) => {
    const [call] = messages[0].tool_calls;
    const result = await store.callTool({ name: lookup.name, arguments: JSON.parse(call.function.arguments) });
    return { messages: [{ role: 'tool', tool_call_id: call.id, content: result.content[0].text }] };
  })
  .addNode('answer', async (state) => ({ output: (await ask(state)).content }))
  .addEdge(START, 'ask')
  .addEdge('ask', 'call')
  .addEdge('call', 'answer');

const checkpointer = new PostgresSaver(new pg.Pool({ connectionString: DATABASE_URL, max: 20 }));
await checkpointer.setup();
const graphs = Object.fromEntries(Object.entries({ chain, fan, agent }).map(([name, graph]) => [name, graph.compile({ checkpointer })]));

console.log('ready');
createInterface({ input: process.stdin }).on('line', async (line) => {
  const [workload, input] = line.split(' ');
  const { output } = await graphs[workload].invoke({ input }, { configurable: { thread_id: input }, durability: 'sync' });
  console.log(input, output);
});
