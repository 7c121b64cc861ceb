# `plinth demo` gives the variables: the scripted stand-in's, or those of --model and --base-url.
kind: Provider
name: demo
protocol: openai
baseURL: {var: modelURL}
apiKey: {var: modelKey}
scripted: {var: scripted}
---
kind: Model
name: quick
description: Sorts short messages.
provider: demo
id: {var: modelID}
capabilities: [tools, vision]
contextWindow: 32000
price: {var: price}
limits: {concurrency: 32}
---
kind: Model
name: thorough
description: Answers with tools. In a real set-up, this would be the larger model.
provider: demo
id: {var: modelID}
capabilities: [tools, vision]
contextWindow: 32000
price: {var: price}
limits: {concurrency: 32}
---
kind: ModelRoute
name: chat
rules:
  - if: request.tools == 0 && request.tokens < 2000
    models: [quick, thorough]
  - models: [thorough, quick]
