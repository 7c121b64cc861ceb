# Three agents review an announcement at once. A fourth revises it, and a person approves the result.
kind: Agent
name: facts
description: Finds claims that need evidence.
model: editor
instructions: List each claim in the text that needs evidence, one a line. Say "fine" if there is none.
cases:
  - {name: doubts a superlative, input: {message: Ours is the fastest kettle ever.}, expect: ['output != "fine"']}
---
kind: Agent
name: tone
description: Finds wording that would put a reader off.
model: editor
instructions: List the wording in the text that is rude, vague or overblown, one a line. Say "fine" if there is none.
cases:
  - {name: has something to say, input: {message: Only fools would miss it.}, expect: ['output != "fine"']}
---
kind: Agent
name: privacy
description: Finds personal data.
model: editor
instructions: List the personal data in the text, one item a line. Say "fine" if there is none.
cases:
  - {name: finds an address, input: {message: Write to ada@example.com.}, expect: ['output != "fine"']}
---
kind: Agent
name: announce
description: Has a draft reviewed three ways, revises it, and returns it once a person has approved.
model: editor
graph:
  inputSchema:
    type: object
    required: [message]
    properties:
      message: {type: string, description: The draft.}
  nodes:
    # These need nothing, so they run side by side.
    facts: {steps: [{call: {agent: facts}}]}
    privacy: {steps: [{call: {agent: privacy}}]}
    tone:
      onError: continue # advice on tone is welcome, but no reason to stop
      steps: [{call: {agent: tone}}]

    revise:
      needs: [facts, privacy, tone]
      if: "true" # also after tone has failed
      steps:
        - llm:
            instructions: Rewrite the draft so that it meets the reviews. Give the new text alone.
            prompt: |
              Draft: ${{ input.message }}
              Facts: ${{ nodes.facts.output }}
              Privacy: ${{ nodes.privacy.output }}
              Tone: ${{ nodes.tone.status == "succeeded" ? nodes.tone.output : "not reviewed" }}

    publish:
      needs: [revise]
      steps:
        - approval: {message: "Publish this? ${{ nodes.revise.output }}", timeout: 48h}
        - set: "${{ nodes.revise.output }}"
cases:
  - name: nothing goes out that was rejected
    input: {message: Ours is the fastest kettle ever.}
    approvals: [reject]
    fails: REJECTED
