import { fieldsOf, messageOf, prettyJSON } from '@/lib/json';

/** Stands for the calling application's own name for its user, which tools may need. */
const user = 'user-1';

const shellWord = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Ways to run an agent on an input, by the name of the client. */
export function snippets(server: string, agent: string, input: unknown): Record<string, string> {
  const message = messageOf(fieldsOf(input));
  const [name, json] = [JSON.stringify(agent), JSON.stringify(input)];
  const request = {
    query: 'mutation($run: StartRunInput!) { startRun(input: $run) { id status output } }',
    variables: { run: { agent, input, user, wait: true } },
  };
  // OpenAI's protocol wants a message. An input of another shape goes beside an empty one.
  const beside = message === undefined ? `\n    extra_body={"input": json.loads(${JSON.stringify(json)})},` : '';
  return {
    'Python (OpenAI SDK)': `import ${beside && 'json, '}os
from openai import OpenAI

client = OpenAI(base_url="${server}/v1", api_key=os.environ["PLINTH_API_KEY"])
answer = client.chat.completions.create(
    model=${name},
    user="${user}",
    messages=[{"role": "user", "content": ${JSON.stringify(message ?? '')}}],${beside}
)
print(answer.choices[0].message.content)`,
    'curl (GraphQL)': `curl ${server}/graphql \\
  -H "Authorization: Bearer $PLINTH_API_KEY" \\
  -H "Content-Type: application/json" \\
  -d ${shellWord(JSON.stringify(request))}`,
    CLI: `export PLINTH_URL=${server}\nplinth run ${agent} --user ${user} --input ${shellWord(json)}`,
    ...(!agent.includes('@') && {
      MCP: prettyJSON({
        mcpServers: { plinth: { type: 'http', url: `${server}/mcp`, headers: { Authorization: 'Bearer plk_…' } } },
      }),
    }),
  };
}
