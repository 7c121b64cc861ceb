import{Dr as e,Er as i,Nr as n,Yr as u,c,ei as a,qi as l,wr as s}from"./shell.js";import{t}from"./SimpleGrid.js";import{o,r}from"./content.js";import{v,w as f,x as p}from"./common.js";var m=`user-1`,h=e=>`'${e.replaceAll(`'`,`'\\''`)}'`,g=l();function _({definition:l}){let _=o(l,`prod`),d=r(_??o(l,`dev`)).cases?.[0]?.input??{message:`Hello`},y=_?l.name:`${l.name}@dev`;return g.jsxs(g.Fragment,{children:[g.jsxs(a,{justify:`space-between`,gap:`xs`,children:[g.jsxs(u,{size:`sm`,c:`dimmed`,children:[n(`Set PLINTH_API_KEY to the key of an application.`),` `,!_&&n(`This agent is not released, so the key must be allowed to run dev versions.`)]}),c(`key:write`)&&g.jsx(p,{to:`/settings/keys`,children:n(`Create a key`)})]}),g.jsx(t,{cols:{base:1,lg:2},spacing:`lg`,children:Object.entries(function(n,u,c){let a=i(s(c)),[l,t]=[JSON.stringify(u),JSON.stringify(c)],o={query:`mutation($run: StartRunInput!) { startRun(input: $run) { id status output } }`,variables:{run:{agent:u,input:c,user:m,wait:!0}}},r=a===void 0?`
    extra_body={"input": json.loads(${JSON.stringify(t)})},`:``;return{"Python (OpenAI SDK)":`import ${r&&`json, `}os
from openai import OpenAI

client = OpenAI(base_url="${n}/v1", api_key=os.environ["PLINTH_API_KEY"])
answer = client.chat.completions.create(
    model=${l},
    user="${m}",
    messages=[{"role": "user", "content": ${JSON.stringify(a??``)}}],${r}
)
print(answer.choices[0].message.content)`,"curl (GraphQL)":`curl ${n}/graphql \\
  -H "Authorization: Bearer $PLINTH_API_KEY" \\
  -H "Content-Type: application/json" \\
  -d ${h(JSON.stringify(o))}`,CLI:`export PLINTH_URL=${n}
plinth run ${u} --user ${m} --input ${h(t)}`,...!u.includes(`@`)&&{MCP:e({mcpServers:{plinth:{type:`http`,url:`${n}/mcp`,headers:{Authorization:`Bearer plk_…`}}}})}}}(location.origin,y,d)).map(([e,i])=>g.jsx(f,{title:e,children:g.jsx(v,{value:i})},e))})]})}export{_ as default};