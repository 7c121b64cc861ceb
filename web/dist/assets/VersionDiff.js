import{Br as e,Nr as a,Vn as n,Yr as o,qi as i}from"./shell.js";import{t}from"./Diff.js";import{r}from"./content.js";function s(e){let{instructions:a=``,examples:n=[]}=r(e),o=e?.yaml.split(/^(?=[A-Za-z$])/m)??[];return{instructions:(e=>e===``||e.endsWith(`
`)?e:`${e}
`)(a),examples:n.map(({user:e,assistant:a=``})=>`[user]
${e}
[assistant]
${a}
`).join(`
`),configuration:o.filter(e=>!/^(instructions|examples|cases):/.test(e)).join(``),cases:o.filter(e=>e.startsWith(`cases:`)).join(``)}}var c=i(),l=[[`instructions`,a(`Instructions`)],[`examples`,a(`Examples`)],[`configuration`,a(`Configuration`)],[`cases`,a(`Cases`)]];function u({before:i,after:r}){let[u,d]=[s(i),s(r)],f=l.filter(([e])=>u[e]!==d[e]),p=i?[`v${i.number}`,`v${r.number}`]:void 0;return f.length===0?i&&i.yaml!==r.yaml?c.jsx(t,{before:i.yaml,after:r.yaml,labels:p}):c.jsx(n,{children:a(`These versions read the same.`)}):f.map(([a,n])=>c.jsxs(e,{gap:4,role:`group`,"aria-label":n,children:[c.jsx(o,{size:`xs`,c:`dimmed`,fw:600,children:n}),c.jsx(t,{before:u[a],after:d[a],labels:p})]},a))}export{u as t};