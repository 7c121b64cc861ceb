package spec

// Case is an input and what must hold of its run. It causes no real side effect.
type Case struct {
	Name  string `json:"name"`
	Input any    `json:"input,omitzero"`
	// Images go with the input, as http, https or data URLs.
	Images []string `json:"images,omitzero"`
	// Instructions are the calling application's, as a system message on /v1 gives them.
	Instructions string `json:"instructions,omitzero"`
	// Conversation comes before the input, or instead of it. A turn with an
	// assistant's reply is given history, and one without is really run.
	Conversation []Turn         `json:"conversation,omitzero"`
	User         string         `json:"user,omitzero"`
	Claims       map[string]any `json:"claims,omitzero"`
	// Approvals are the decisions on its approvals, in order.
	Approvals []string `json:"approvals,omitzero" jsonschema:"enum=approve,enum=reject"`
	// Answers are the end user's answers to its questions, in order.
	Answers []string `json:"answers,omitzero"`
	// Tools holds, by tool name, the result of every call that no entry of calls matches.
	Tools map[string]any `json:"tools,omitzero"`
	// Calls are recorded results that each answer one call: the first unused one that matches.
	Calls []RecordedCall `json:"calls,omitzero"`
	// Expect is CEL over output, nodes, calls, skills, error, input and run.
	Expect []string `json:"expect,omitzero"`
	// Fails is the error code that the run must fail with. Without it, the run must succeed.
	Fails string `json:"fails,omitzero"`
	Judge *Judge `json:"judge,omitzero"`
	// Repeats runs the case several times, for a model that varies.
	Repeats int `json:"repeats,omitzero"`
	// PassRate is the share of the repeats that must pass. It defaults to 1.
	PassRate float64 `json:"passRate,omitzero"`
}

// Turn is a user's message in a case, and the reply to it.
type Turn struct {
	User      string   `json:"user,omitzero"`
	Images    []string `json:"images,omitzero"`
	Assistant string   `json:"assistant,omitzero"`
}

// RecordedCall is a tool's answer in a case.
type RecordedCall struct {
	Tool string `json:"tool"`
	// Args must each equal the call's. Without them, any call of the tool matches.
	Args   map[string]any `json:"args,omitzero"`
	Result any            `json:"result,omitzero"`
	// Error makes the call fail with this message.
	Error string `json:"error,omitzero"`
}

// Judge has a model decide whether the output meets the criteria.
type Judge struct {
	// Model defaults to that of the agent or skill.
	Model    string `json:"model,omitzero"`
	Criteria string `json:"criteria"`
}
